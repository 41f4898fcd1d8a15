package raftcluster

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func alone(t testing.TB) *member {
	t.Helper()
	return cluster{newMember(t, "n1")}.start()[0]
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func TestClusterOfOneKeepsCommandsOfAnySizeAcrossARestart(t *testing.T) {
	t.Parallel()
	m, w := alone(t), newWriter(t)
	for i, payload := range [][]byte{nil, noise(100), noise(1<<20 - 2), noise(3 << 20), bytes.Repeat([]byte("row,"), 2<<20)} {
		must(t, w.write(m.Node, i%4, payload))
	}
	item, err := m.Put(patient(t), "streams/a", []byte("definition"), 0)
	must(t, err)
	must(t, m.Close(patient(t)))

	cluster{m}.start()
	w.verify(m)
	if got, _ := m.Get("streams/a"); got.Revision != item.Revision || string(got.Value) != "definition" {
		t.Errorf("after the restart the item is %+v", got)
	}
	if status := m.status(); status.Primary != "n1" || status.Coordinator != "n1" || len(status.Nodes[0].Owns) != 4 {
		t.Errorf("status: %+v", status)
	}
	if findings := m.Doctor(patient(t)); len(findings) > 0 {
		t.Errorf("a healthy node has findings: %+v", findings)
	}
}

func TestDefaultNodeIDSurvivesAChangeOfAddress(t *testing.T) {
	t.Parallel()
	m := newMember(t, "")
	first := cluster{m}.start()[0].name()
	m.kill()
	m.config.Listen = reserveAddress(t)
	if second := m.start().name(); second != first || !nodeIDPattern.MatchString(first) {
		t.Errorf("the id was %q and is %q", first, second)
	}
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	running, stopped := alone(t), alone(t)
	stopped.kill()
	withFile := func(name, text string) func(*Config) {
		return func(c *Config) {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(c.DataDir, name)), 0o700))
			must(t, os.WriteFile(filepath.Join(c.DataDir, name), []byte(text), 0o600))
		}
	}
	for want, change := range map[string]func(*Config){
		"in use by another gateway": func(c *Config) { c.DataDir = running.config.DataDir },
		`belongs to node "n1"`:      func(c *Config) { c.DataDir = stopped.config.DataDir },
		"opening the cluster port":  func(c *Config) { c.Listen = running.config.Listen },
		"format version 7":          withFile("node.json", `{"version": 7, "self": 1}`),
		"node.json is damaged":      withFile("node.json", `{"version": 1, "se`),
		"logs but no node.json":     withFile("groups/control/log.db", ""),
		"not both":                  func(c *Config) { c.Peers, c.Join = []string{c.Listen}, c.Listen },
		`"n2" must be a host`:       func(c *Config) { c.Peers = []string{"n2"} },
		`"0.0.0.0:1" must be`:       func(c *Config) { c.Advertise = "0.0.0.0:1" },
		"from 1 to 64":              func(c *Config) { c.Partitions = 65 },
		`node id "a/b"`:             func(c *Config) { c.NodeID = "a/b" },
	} {
		config := newMember(t, "other").config
		change(&config)
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestCommandThatCannotBeAppliedStopsTheNode(t *testing.T) {
	t.Parallel()
	m := alone(t)
	if _, err := m.Call(patient(t), 0, []byte("poison")); !errors.Is(err, ErrUnavailable) {
		t.Errorf("the call gave %v", err)
	}
	if err := <-m.Done(); !strings.Contains(err.Error(), `unknown command "poison"`) {
		t.Errorf("the node stopped with %v", err)
	}
}

func TestClusterOfOneRefusesWhatNeedsAnotherNode(t *testing.T) {
	t.Parallel()
	m, ctx, four := alone(t), patient(t), 4
	_, badPartition := m.Call(ctx, 4, nil)
	for i, c := range []struct{ got, want error }{
		{m.Drain(ctx, "n1"), ErrConflict},
		{m.Remove(ctx, "n1"), ErrConflict},
		{m.Remove(ctx, "n9"), ErrUnknownNode},
		{m.Transfer(ctx, api.Transfer{Role: api.RolePrimary}), ErrConflict},
		{m.Transfer(ctx, api.Transfer{Role: api.RolePrimary, To: "n1"}), nil},
		{m.Transfer(ctx, api.Transfer{Role: api.RolePrimary, To: "n9"}), ErrUnknownNode},
		{m.Transfer(ctx, api.Transfer{Role: api.RolePrimary, Partition: &four}), ErrInvalid},
		{m.Transfer(ctx, api.Transfer{Role: api.RolePartition}), ErrInvalid},
		{m.Transfer(ctx, api.Transfer{Role: api.RolePartition, Partition: &four}), ErrInvalid},
		{m.Transfer(ctx, api.Transfer{Role: "king"}), ErrInvalid},
		{badPartition, ErrInvalid},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func TestCallsGiveTheSameErrorsOnEveryNode(t *testing.T) {
	t.Parallel()
	for _, m := range plan(t, 2).start() {
		if _, err := m.Call(patient(t), 0, []byte("refuse")); !errors.Is(err, ErrConflict) || err.Error() != "conflict: as asked" {
			t.Errorf("%s: a refusal gave %v", m.name(), err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := m.Call(ctx, 0, []byte("hang")); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s: a timeout gave %v", m.name(), err)
		}
		cancel()
	}
}
