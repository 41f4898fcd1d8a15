package producers_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func TestTheJavaRecipe(t *testing.T) { checkScript(t, "java", example("java/Send.java")) }

// unreliable turns the first request away with a 503, and loses the gateway's answer to the second.
func unreliable(t *testing.T, node *gatewaytest.Node) (address string, requests *atomic.Int32) {
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(node.URL)))
	requests = new(atomic.Int32)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "1")
			http.Error(w, "full", http.StatusServiceUnavailable)
		case 2:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL, requests
}

// checkScript tests a program that takes STREAM KEY FILE.
func checkScript(t *testing.T, program ...string) {
	node := startGateway(t)
	name := gatewaytest.NewStream(t, node.Client(), "",
		api.Column{Name: "id", Type: "INT64", Key: true}, api.Column{Name: "customer", Type: "STRING"},
		api.Column{Name: "quantity", Type: "INT8"}, api.Column{Name: "price", Type: "DECIMAL", Precision: 9, Scale: 2})
	address, requests := unreliable(t, node)
	send := func(key, file string, wantExit int, wantRequests int32) []byte {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program[0], slices.Concat(program[1:], []string{name, key, file})...)
		cmd.Env = environment(address + "," + address)
		before := requests.Load()
		printed, err := cmd.Output()
		if exit, failed := errors.AsType[*exec.ExitError](err); failed && wantExit == 1 {
			printed = append(printed, exit.Stderr...)
		}
		if sent := requests.Load() - before; cmd.ProcessState.ExitCode() != wantExit || sent != wantRequests {
			t.Fatalf("%v after %d requests, want exit status %d after %d:\n%s", err, sent, wantExit, wantRequests, printed)
		}
		return printed
	}

	var receipt api.Receipt
	printed := send("first", example("orders.jsonl"), 2, 3)
	if err := json.Unmarshal(printed, &receipt); err != nil || receipt.Written != 2 || len(receipt.Errors) != 1 || receipt.Errors[0].Index != 1 {
		t.Errorf("the receipt is %s (%v)", printed, err)
	}
	if err := outcome(t, node, name, "quantity", goodOrders...); err != nil {
		t.Error(err)
	}

	other := writeFile(t, filepath.Join(t.TempDir(), "other.json"), `{"id": 104, "customer": "café", "quantity": 1, "price": 1}`)
	if printed := send("first", other, 1, 1); !strings.Contains(string(printed), "a new batch a new key") {
		t.Errorf("the refusal is %s", printed)
	}
	send("second", other, 0, 1)
}
