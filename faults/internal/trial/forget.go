package trial

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/check"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Kudu forgets only during these faults, so that all others meet its defaults.

const (
	shortMemory = 500 * time.Millisecond
	// What was dropped may not have been the answer to a write.
	forgetTries = 3
)

func (t *Trial) forgetAnswers(ctx context.Context) error {
	return t.forget(ctx, func() error { return t.shortenMemory(ctx, "remember_responses_ttl_ms", 10*time.Minute) })
}

func (t *Trial) forgetWriters(ctx context.Context) error {
	return t.forget(ctx, func() error {
		return errors.Join(t.shortenMemory(ctx, "remember_clients_ttl_ms", time.Hour), t.killAndRestart(ctx, t.anyNode()))
	})
}

func (t *Trial) shortenMemory(ctx context.Context, flag string, usual time.Duration) error {
	err := t.setKuduFlag(ctx, flag, shortMemory)
	time.Sleep(3 * shortMemory)
	return errors.Join(err, t.setKuduFlag(ctx, flag, usual))
}

// forgetEarly leaves Kudu's memory at its defaults. The tablet servers restart after their logs were collected. Then
// the answers to the repeats are lost as well, and their owners die, so that only the log knows of the doubt.
func (t *Trial) forgetEarly(ctx context.Context) error {
	tables := []string{"sync", "unique"}
	return t.forget(ctx, func() error {
		err := t.Kudu.CollectLogs(ctx, func() error { return t.fillLogs(ctx, tables) }, tables...)
		for _, server := range t.Kudu.TabletServers() {
			err = errors.Join(err, server.Kill(), server.Start(ctx))
		}
		if err != nil {
			return err
		}
		eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Heal)
		return errors.Join(t.dropAnswers(ctx), t.killAndRestart(ctx, t.Gateway.Nodes()...))
	})
}

// fillLogs updates rows that do not exist, which changes nothing but is logged.
func (t *Trial) fillLogs(ctx context.Context, tables []string) error {
	const tablets, rowBytes = 2, 32 << 10
	for _, name := range tables {
		table, err := t.Direct.OpenTable(ctx, name)
		if err != nil {
			return err
		}
		padding, _ := table.Schema().Index("padding")
		row, noise := kudu.NewRowBuilder(table.Schema()), make([]byte, rowBytes/2)
		for key := int64(0); key < 2*tablets*localkudu.SegmentBytes/rowBytes && err == nil; {
			var rows []kudu.Row
			for ; len(rows) < 64; key++ {
				for column := range table.Schema().KeyCount() {
					err = errors.Join(err, row.SetInt(column, 1<<62+key))
				}
				_, _ = rand.Read(noise) // never fails
				err = errors.Join(err, row.SetBytes(padding, hex.AppendEncode(nil, noise)))
				rows = append(rows, row.AppendRow(nil, kudu.Update))
			}
			if err == nil {
				_, err = table.Write(ctx, rows)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forget has Kudu lose its memory of writes whose answers were lost. Some verdicts must then be unconfirmed.
func (t *Trial) forget(ctx context.Context, erase func() error) error {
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
		err = errors.Join(err, erase())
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
	return t.Kudu.SetTabletServerFlag(ctx, flag, fmt.Sprint(value.Milliseconds()))
}

func (t *Trial) unconfirmed(ctx context.Context) (count int, err error) {
	streams, err := t.streams(ctx)
	for _, status := range streams {
		count += status.Totals.Unconfirmed
	}
	return count, err
}
