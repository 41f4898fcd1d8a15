// Package producers_test runs the recipes under examples/ against a real gateway and real Kudu.
package producers_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

const token = "a-token-for-the-recipes"

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func example(name string) string { return must(filepath.Abs(filepath.Join("../../examples", name))) }

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// startGateway runs a node that asks for the token.
func startGateway(t *testing.T) *gatewaytest.Node {
	tokens := writeFile(t, filepath.Join(t.TempDir(), "tokens.yaml"), "tokens: [{name: recipes, roles: [admin], token: "+token+"}]")
	return gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Flags: []string{"--tokens-file", tokens}, Client: client.Config{Token: token},
	}).Nodes()[0]
}

func environment(url string) []string {
	return append(localgateway.Environ(), gatewaytest.QuickExit, "GATEWAY_URL="+url, "GATEWAY_TOKEN="+token)
}

// applyRecipe runs the command in the first line of a recipe's stream.yaml, then applies the file.
func applyRecipe(t *testing.T, node *gatewaytest.Node, recipe string) {
	t.Helper()
	file := example(recipe + "/stream.yaml")
	firstLine, _, _ := strings.Cut(string(must(os.ReadFile(file))), "\n")
	script := `"$0"` + strings.TrimPrefix(firstLine, "# gateway") + ` && "$0" stream apply "$1"`
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script, gatewaytest.Binary(t), file)
	cmd.Env = environment(node.URL)
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, printed)
	}
}

// outcome compares the table, as Kudu's own tool reads it, and expects the one dead letter of a bad column.
func outcome(t *testing.T, node *gatewaytest.Node, name, badColumn string, rows ...string) error {
	if got := kudutest.Scan(t, kudutest.Shared(t), name); !slices.Equal(got, rows) {
		return fmt.Errorf("the table has %q, want %q", got, rows)
	}
	page, err := node.Client().DeadLetters(t.Context(), name, client.DeadLetterFilter{})
	if err == nil && (len(page.DeadLetters) != 1 || page.DeadLetters[0].Column != badColumn) {
		return fmt.Errorf("the dead letters are %+v, want one for %s", page.DeadLetters, badColumn)
	}
	return err
}

// goodOrders are the rows that examples/orders.jsonl gives.
var goodOrders = []string{
	`(int64 id=101, string customer="bakery", int8 quantity=2, decimal price=1990_D32)`,
	`(int64 id=103, string customer="library", int8 quantity=12, decimal price=349_D32)`,
}
