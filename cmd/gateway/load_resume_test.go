package main_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

// heldLoad is a load of 100 numbers in batches of 10, whose third batch has no answer yet.
type heldLoad struct {
	*running
	again   []string // the same command, straight to the gateway
	key     string   // of the third batch
	release func()
}

func (u *user) holdThirdBatch(delivered bool) *heldLoad {
	u.Helper()
	proxy, reached, released := proxyToShared(u.T), make(chan string, 1), make(chan struct{})
	var batches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/records") || batches.Add(1) != 3 {
			proxy.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		if delivered {
			proxy.ServeHTTP(answer, r)
		}
		reached <- r.Header.Get("Idempotency-Key")
		<-released
		_, _ = io.Copy(w, answer.Body)
	}))
	h := &heldLoad{release: sync.OnceFunc(func() { close(released) })}
	u.Cleanup(func() { h.release(); server.Close() })
	h.again = []string{"load", u.name, u.file("a.json", numbers(100))}
	h.running = u.start(append(h.again, "--batch-records", "10", "--url", server.URL)...)
	select {
	case h.key = <-reached:
	case <-h.Done():
		u.Fatalf("the load ended early:\n%s", h.printed())
	}
	return h
}

func (u *user) awaitForgotten(key string) {
	u.Helper()
	time.Sleep(time.Second) // the stream's dedupe window, as the state file counts it
	u.eventually("the gateway has forgotten the batch", func() bool {
		_, err := gatewaytest.Shared(u).Client().Receipt(u.Context(), u.name, key, client.ReceiptOptions{})
		return client.StatusOf(err) == http.StatusNotFound
	})
}

func TestAKilledLoadCarriesOnWithoutRepeats(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("")
	held := u.holdThirdBatch(true)
	u.fails("another `gateway load` is sending this file", held.again...)
	if err := held.Kill(); err != nil {
		t.Fatal(err)
	}
	u.sees(u.ok(held.again...), "100 records: 100 written", "An earlier run had sent 20")
	u.sees(u.ok(held.again...), "nothing was sent")
	u.kuduHasNumbers(100)
}

func TestAnInterruptedLoadCarriesOnAfterTheDedupeWindow(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("dedupe_window: 1s")
	held := u.holdThirdBatch(true)
	if err := held.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	u.eventually("the load sees the interrupt", func() bool { return strings.Contains(held.printed(), "interrupted") })
	held.release()
	if held.Wait() == nil {
		t.Error("an interrupted load succeeded")
	}
	u.sees(held.printed(), "stopped after 30 records", "Run the same command again")
	u.awaitForgotten(held.key)
	u.sees(u.ok(held.again...), "100 records: 100 written", "An earlier run had sent 30")
	u.kuduHasNumbers(100)
}

func TestABatchInDoubtIsLeftToTheUser(t *testing.T) {
	for choice, delivered := range map[string]bool{"skip": true, "resend": false} {
		t.Run(choice, func(t *testing.T) {
			u := sharedGateway(t)
			u.setUpNumbered("dedupe_window: 1s")
			held := u.holdThirdBatch(delivered)
			if err := held.Kill(); err != nil {
				t.Fatal(err)
			}
			u.awaitForgotten(held.key)
			u.fails("the batch of lines 21 to 30: it was in flight", held.again...)
			u.ok(append(held.again, "--in-doubt", choice)...)
			u.kuduHasNumbers(100)
		})
	}
}

func TestABrokenFileCanBeMendedAndCarriedOnWith(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("on_invalid: reject")
	whole := numbers(50)
	command := []string{"load", u.name, "a.json", "--batch-records", "10"}

	cutOff, _, _ := strings.Cut(whole, "25")
	u.file("a.json", cutOff)
	u.sees(u.fails("cut off at line 25", command...), "stopped after 20 records")
	u.file("a.json", strings.Replace(whole, "15", "51", 1))
	u.fails("has changed since", command...)
	u.file("a.json", strings.Replace(whole, "37", `"many"`, 1))
	u.sees(u.fails("the batch of lines 31 to 40", command...), "a.json:37: invalid_value: column \"n\"")
	u.file("a.json", whole)
	u.sees(u.ok(command...), "50 records: 50 written")
	u.kuduHasNumbers(50)
}

func TestALoadedFileIsSentAgainOnlyWhenSomethingHasChanged(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("")
	u.ok("load", u.name, u.file("a.csv", "n\n7\n"))
	u.ok("load", u.name, "./a.csv")
	u.ok("load", u.name, "a.csv", "--restart")
	u.ok("load", u.name, u.file("a.csv", "n\n8\n"))
	u.ok("stream", "delete", u.name)
	u.apply("sequence: {column: seq, start: 10}")
	u.ok("load", u.name, "a.csv")
	u.kuduHas("(int64 seq=1, int32 n=7)", "(int64 seq=2, int32 n=7)", "(int64 seq=3, int32 n=8)", "(int64 seq=10, int32 n=8)")
}

func TestAStateFileIsReadUpToATornLineAndRefusedIfUnknown(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("")
	command := []string{"load", u.name, u.file("a.json", numbers(3))}
	u.ok(command...)
	paths, globErr := filepath.Glob(filepath.Join(u.dir, "state", "*"))
	state, err := os.ReadFile(paths[0])
	if err := errors.Join(globErr, err); err != nil {
		t.Fatal(err)
	}
	name := filepath.Join("state", filepath.Base(paths[0]))
	u.file(name, string(state[:strings.Index(string(state), "verdicts")]))
	u.sees(u.ok(command...), "3 records: 3 written")
	u.file(name, strings.Replace(string(state), `"version":1`, `"version":2`, 1))
	u.fails("has version 2", command...)
	u.file(name, "rubbish\n")
	u.fails("is damaged", command...)
	u.kuduHasNumbers(3)
}
