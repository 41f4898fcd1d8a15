package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

// Faults of what the nodes have stored.

// cutPower has the test build drop or tear all that it has not synced, and die.
func (t *Trial) cutPower(ctx context.Context, nodes ...*localgateway.Node) (err error) {
	for _, node := range nodes {
		err = errors.Join(err, node.Signal(syscall.SIGUSR2))
	}
	if err != nil {
		return err
	}
	for _, node := range nodes {
		_ = node.Wait() // it was killed
	}
	return t.Gateway.Start(ctx)
}

func (t *Trial) cutPowerOfOne(ctx context.Context) error { return t.cutPower(ctx, t.anyNode()) }

func (t *Trial) cutPowerOfAll(ctx context.Context) error {
	return t.cutPower(ctx, t.Gateway.Nodes()...)
}

const spoolFiles = "groups/*/spool/*"

var kindsOfFile = []string{"log/*", "log/*", "groups/*/votes.db", "groups/*/snapshot-*", spoolFiles, "node.json*", "manifest.json*"}

// damageFile spoils a file of a stopped node, which must come back by itself.
func (t *Trial) damageFile(ctx context.Context) error {
	node := t.anyNode()
	if err := kill(node); err != nil {
		return err
	}
	var paths []string
	for len(paths) == 0 {
		paths, _ = filepath.Glob(filepath.Join(node.DataDir, pick(t, kindsOfFile)))
	}
	path := pick(t, paths)
	err := pick(t, []func(string) error{
		t.flipBit, t.flipBit, os.Remove,
		func(path string) error { return os.Truncate(path, 0) },
		func(path string) error { return os.Truncate(path, 1+t.random.Int64N(100)) },
	})(path)
	damaged := noteDamage(node, path)
	if err := errors.Join(err, t.Gateway.Start(ctx)); err != nil {
		return err
	}
	return damaged.awaitNoticed(ctx)
}

// flipBit picks among the bytes up to the last that is not zero.
func (t *Trial) flipBit(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	at := t.random.IntN(max(1, len(strings.TrimRight(string(data), "\x00"))))
	_, err = file.WriteAt([]byte{append(data, 0)[at] ^ 1<<t.random.IntN(8)}, int64(at))
	return errors.Join(err, file.Close())
}

// damageBacklog flips a bit in the newest file of a running node's backlog.
func (t *Trial) damageBacklog(node *localgateway.Node) (damage, error) {
	paths, _ := filepath.Glob(filepath.Join(node.DataDir, spoolFiles))
	if len(paths) == 0 {
		return damage{node: node}, fmt.Errorf("node %s has no backlog on disk", node.ID)
	}
	path := slices.Max(paths)
	err := t.flipBit(path)
	return noteDamage(node, path), err
}

// damage is a file as a fault has left it.
type damage struct {
	node    *localgateway.Node
	path    string
	spoiled []byte
}

func noteDamage(node *localgateway.Node, path string) damage {
	spoiled, _ := os.ReadFile(path) // it may have been deleted
	return damage{node, path, spoiled}
}

// awaitNoticed keeps two nodes from being damaged at once. A spool's bytes are checked after the start, and all other
// files before it. One that no snapshot names is written again from the log, unread.
func (d damage) awaitNoticed(ctx context.Context) error {
	if spooled, _ := filepath.Match(filepath.Join(d.node.DataDir, spoolFiles), d.path); !spooled {
		return nil
	}
	return await(ctx, func() error {
		if now, err := os.ReadFile(d.path); err == nil && bytes.Equal(now, d.spoiled) && !strings.Contains(d.node.Log(), d.path) {
			return fmt.Errorf("node %s has not noticed the damage to %s", d.node.ID, d.path)
		}
		return nil
	})
}
