//go:build system

package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func testSource(t *testing.T, cluster *gatewaytest.Cluster, root string) {
	directory := filepath.Join(root, "inbox")
	files := map[string]string{"<b>cut off.json": `[{"id": 1}, {"id"`, "whole.json": records(0, 3, "")}
	if err := os.Mkdir(directory, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	putStream(t, cluster.Client(), "loaded", `, "source": {"directory": "inbox", "pattern": "*.json", "every": "100ms", "min_age": "0s"}`)

	b, box := openStream(t, cluster, "loaded"), card("Directory source")
	b.see(box, "*.json in inbox", "The last file set aside", "<b>cut off.json")
	b.see(box+" .figures div", "Files loaded", "1")
	b.see(box+" .figures div", "Set aside", "1")

	if err := os.Rename(directory, directory+"-gone"); err != nil {
		t.Fatal(err)
	}
	b.see(box+" [role=alert]", "The source is held up")
	b.picture("source")
	b.press("Cluster")
	b.see(card("Doctor"), "The source of loaded is held up")
}
