package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/check"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

// Kudu's memory is short only during these faults, so that all others meet its defaults.

const (
	shortMemory = 500 * time.Millisecond
	// What was dropped may not have been the answer to a write.
	forgetTries = 3
)

func (t *Trial) forgetAnswers(ctx context.Context) error {
	return t.forget(ctx, "remember_responses_ttl_ms", 10*time.Minute, func() error { return nil })
}

// forgetWriters tells the nodes of Kudu's short memory, as an admin must.
func (t *Trial) forgetWriters(ctx context.Context) error {
	nodes, usual := t.Gateway.Nodes(), t.anyNode().Flags
	restartWith := func(flags ...string) error {
		for _, node := range nodes {
			node.Flags = slices.Concat(usual, flags)
		}
		return t.killAndRestart(ctx, nodes...)
	}
	err := t.forget(ctx, "remember_clients_ttl_ms", time.Hour, func() error { return restartWith("--kudu-memory", shortMemory.String()) })
	if err == nil {
		err = restartWith()
	}
	t.evidence.Forgetting[len(t.evidence.Forgetting)-1].To = time.Now()
	return err
}

// forget has Kudu lose its memory of writes whose answers were lost. Some verdicts must then be unconfirmed.
func (t *Trial) forget(ctx context.Context, flag string, usual time.Duration, meanwhile func() error) error {
	began := time.Now()
	defer func() {
		t.evidence.Forgetting = append(t.evidence.Forgetting, check.Period{From: began, To: time.Now()})
	}()
	before, err := t.unconfirmed(ctx)
	if err != nil {
		return err
	}
	for range forgetTries {
		err := t.dropAnswers(ctx)
		// Asking again would renew the memory.
		eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Cut)
		err = errors.Join(err, t.setKuduFlag(ctx, flag, shortMemory), meanwhile())
		time.Sleep(3 * shortMemory)
		err = errors.Join(err, t.setKuduFlag(ctx, flag, usual))
		eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Heal)
		if err = errors.Join(err, t.flushAll(ctx, t.anyNode())); err != nil {
			return err
		}
		if after, err := t.unconfirmed(ctx); err != nil || after > before {
			return err
		}
	}
	return fmt.Errorf("writes in doubt were forgotten %d times, and no verdict was unconfirmed", forgetTries)
}

func (t *Trial) setKuduFlag(ctx context.Context, flag string, value time.Duration) error {
	for _, server := range t.Kudu.TabletServers() {
		if _, err := t.Kudu.CLI(ctx, "tserver", "set_flag", server.DirectAddress(), flag, fmt.Sprint(value.Milliseconds()), "--force"); err != nil {
			return err
		}
	}
	return nil
}

func (t *Trial) unconfirmed(ctx context.Context) (count int, err error) {
	streams, err := t.streams(ctx)
	for _, status := range streams {
		count += status.Totals.Unconfirmed
	}
	return count, err
}
