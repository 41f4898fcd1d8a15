//go:build system

package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEachAlertFiresWhenItShould(t *testing.T) {
	const scenario = "testdata/alerts_test.yaml"
	shell{t: t}.run("promtool", "check", "rules", root+"/deploy/alerts.yaml")
	shell{t: t}.run("promtool", "test", "rules", scenario)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, root, "deploy/alerts.yaml"), -1) {
		if !strings.Contains(read(t, scenario), alert[1]) || !strings.Contains(read(t, root, "docs/operations.md"), alert[1]) {
			t.Errorf("%s is missing from the scenario or from docs/operations.md", alert[1])
		}
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(read(t, root, "deploy/dashboard.json")), &dashboard))
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules = fmt.Appendf(rules, "  - {record: panel_%d_%d, expr: %q}\n", i+1, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	must(t, os.WriteFile(path, rules, 0o600))
	if printed := (shell{t: t}).run("promtool", "check", "rules", path); strings.Contains(printed, " 0 rules") {
		t.Errorf("the dashboard has no queries: %s", printed)
	}
}
