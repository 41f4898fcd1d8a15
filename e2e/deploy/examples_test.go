package deploy_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/kudugateway/kudu-gateway/internal/settings"
)

// checkFounder reads a command line as `gateway serve` does.
func checkFounder(t *testing.T, commandLine string) *settings.Settings {
	t.Helper()
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	given := settings.Define(flags)
	must(t, flags.Parse(strings.Fields(commandLine)))
	must(t, given.Complete(flags, nil))
	if !slices.Equal(flags.Args(), []string{"serve"}) || !slices.Contains(given.Peers, given.Advertise) || len(given.Risks()) > 0 {
		t.Errorf("%s\nis not a secure founder: %+v, %q", commandLine, given, given.Risks())
	}
	return given
}

func TestTheSystemdUnitAndItsSettingsFitTogether(t *testing.T) {
	unit := read(t, root, "deploy/kudu-gateway.service")
	start := regexp.MustCompile(`(?m)^ExecStart=\S+/gateway (.*)$`).FindStringSubmatch(unit)[1]
	given := checkFounder(t, strings.ReplaceAll(start, "/etc/kudu-gateway", root+"/deploy"))
	if !strings.Contains(unit, "\nStateDirectory="+strings.TrimPrefix(given.DataDir, "/var/lib/")+"\n") {
		t.Errorf("the unit cannot write to %s", given.DataDir)
	}
}

func TestTheStatefulSetsPodsAreFoundersWithTheirFilesMounted(t *testing.T) {
	type mount struct {
		MountPath string `yaml:"mountPath"`
	}
	var set struct {
		Metadata struct{ Name string }
		Spec     struct {
			Replicas int
			Template struct {
				Spec struct {
					Containers []struct {
						Args         []string
						VolumeMounts []mount `yaml:"volumeMounts"`
					}
				}
			}
		}
	}
	documents := strings.Split(read(t, root, "deploy/kubernetes.yaml"), "\n---\n")
	must(t, yaml.Unmarshal([]byte(documents[len(documents)-1]), &set))
	container := set.Spec.Template.Spec.Containers[0]
	for ordinal := range max(set.Spec.Replicas, 3) {
		pod := fmt.Sprint(set.Metadata.Name, "-", ordinal)
		s := checkFounder(t, strings.ReplaceAll(strings.Join(container.Args, " "), "$(POD)", pod))
		for _, path := range []string{s.DataDir, s.TokensFile, s.TLSCert, s.TLSKey, s.ClusterTLSCert, s.ClusterTLSKey, s.ClusterTLSCA} {
			if !slices.ContainsFunc(container.VolumeMounts, func(m mount) bool { return strings.HasPrefix(path, m.MountPath+"/") }) {
				t.Errorf("%s is on no volume", path)
			}
		}
	}
}
