package kudu_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// reasons records what Config.OnRetry is told.
type reasons struct{ seen sync.Map }

func (r *reasons) record(reason string) { r.seen.Store(reason, true) }

func (r *reasons) has(reason string) bool {
	_, ok := r.seen.Load(reason)
	return ok
}

func TestALostReplyIsReportedOrRecovered(t *testing.T) {
	t.Parallel()
	f := onOwn(t, kudutest.Options{Proxied: true}, kudu.Config{})
	table := f.create(notes(1))
	f.writeAll(table, row(table, kudu.DeleteIgnore, 0))
	link := f.cluster.TabletServers()[0].Proxy()
	losingReply := func(do func()) {
		before := link.DroppedReplies()
		link.DropReplies()
		var breaker sync.WaitGroup
		breaker.Go(func() {
			for link.DroppedReplies() == before && f.ctx.Err() == nil {
				time.Sleep(5 * time.Millisecond)
			}
			link.Disconnect()
			link.Heal()
		})
		do()
		breaker.Wait()
	}

	batch, attempts := f.withDuplicate(table), 0
	options := numbered(table, 1)
	options.BeforeAttempt = func(context.Context) error { attempts++; return nil }
	losingReply(func() {
		_, err := batch.Send(f.ctx, options)
		same(t, kudu.MayHaveWritten(err), true)
	})
	same(t, attempts, 1)
	f.recalls(batch, options, true, duplicateVerdict)

	losingReply(func() { f.writeAll(table, row(table, kudu.Insert, 2, "once")) })
	f.holds(table, firstRow, `(int64 id=2, string note="once")`)
}

func TestServersThatAreDownOrHung(t *testing.T) {
	t.Parallel()
	f := onOwn(t, kudutest.Options{}, kudu.Config{})
	master, server := f.cluster.Masters()[0], f.cluster.TabletServers()[0]
	impatient := kudu.Config{Timeout: 2 * time.Second, AttemptTimeout: time.Second}
	// connected returns a table whose client has its connections already. Only a context without a deadline is impatient.
	connected := func(t *testing.T) (*fixture, *kudu.Table) {
		g := connect(t, f.cluster, impatient)
		table := g.reopen(connect(t, f.cluster, kudu.Config{}).create(notes(1)))
		g.writeAll(table, row(table, kudu.DeleteIgnore, 0))
		return g, table
	}

	t.Run("a write to a dead server certainly did not happen", func(t *testing.T) {
		g, table := connected(t)
		batch := g.withDuplicate(table)
		g.without(server, func() {
			_, _, err := batch.Recall(t.Context(), numbered(table, 1))
			failsWith(t, err, kudu.ErrUnavailable)
			_, err = batch.Send(t.Context(), numbered(table, 1))
			failsWith(t, err, kudu.ErrUnavailable)
			failsWith(t, err, context.DeadlineExceeded)
			mentions(t, err, "connection refused")
			same(t, kudu.MayHaveWritten(err), false)
		})
		g.writeAll(table, row(table, kudu.Insert, 1, "first"))
		g.holds(table, firstRow)
	})

	t.Run("an attempt never moves to a connection made after its check", func(t *testing.T) {
		g, table := connected(t)
		checks := 0
		_, err := g.withDuplicate(table).Send(g.ctx, kudu.SendOptions{BeforeAttempt: func(context.Context) error {
			if checks++; checks > 1 {
				return context.Canceled
			}
			g.without(server, func() {})
			return nil
		}})
		same(t, err != nil, true)
		g.writeAll(table, row(table, kudu.DeleteIgnore, 0))
		g.holds(table)
	})

	for name, size := range map[string]int{"a hung server ends a small write": 1, "a hung server ends a write that fills the socket": 400} {
		t.Run(name, func(t *testing.T) {
			g, table := connected(t)
			batch := g.batch(table, slices.Repeat([]kudu.Row{row(table, kudu.Upsert, 1, strings.Repeat("x", 60000))}, size)...)
			check(t, server.Pause())
			defer func() { check(t, server.Resume()) }()
			_, err := batch.Send(t.Context(), numbered(table, 1))
			failsWith(t, err, kudu.ErrUnavailable)
			same(t, kudu.MayHaveWritten(err), true)
			_, err = table.Count(t.Context())
			mentions(t, err, "no answer in")
			same(t, kudu.MayHaveWritten(err), false)
		})
	}

	t.Run("a hung master stops lookups but not writes", func(t *testing.T) {
		g, table := connected(t)
		check(t, master.Pause())
		defer func() { check(t, master.Resume()) }()
		g.writeAll(table, row(table, kudu.Insert, 1))
		err := g.client.DeleteTable(t.Context(), "absent")
		failsWith(t, err, kudu.ErrUnavailable)
		same(t, kudu.MayHaveWritten(err), true)
		failsWith(t, g.client.Ping(t.Context()), kudu.ErrUnavailable)
		_, err = g.client.OpenTable(t.Context(), table.Name())
		mentions(t, err, "no answer in")
		same(t, kudu.MayHaveWritten(err), false)
	})

	t.Run("closing the client ends its calls", func(t *testing.T) {
		g, table := connected(t)
		check(t, server.Pause())
		defer func() { check(t, server.Resume()) }()
		time.AfterFunc(50*time.Millisecond, func() { _ = g.client.Close() })
		_, err := table.Write(g.ctx, []kudu.Row{row(table, kudu.Insert, 1)})
		mentions(t, err, "the client is closed")
	})

	t.Run("a tablet server is not taken for a master", func(t *testing.T) {
		client, err := kudu.NewClient(kudu.Config{Masters: []string{server.Address()}})
		check(t, err)
		defer client.Close()
		_, err = client.ListTables(f.ctx)
		mentions(t, err, "another kind of Kudu server")
	})
}

func TestABusyServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	var retries reasons
	flags := []string{"--tablet_throttler_rpc_per_sec=20", "--tablet_throttler_burst_factor=1"}
	f := onOwn(t, kudutest.Options{TabletServerFlags: flags}, kudu.Config{OnRetry: retries.record})
	table := f.create(notes(1))
	var want []string
	for id := 0; !retries.has("busy"); id += 8 {
		rows, lines := inserts(table, id, id+8)
		want = append(want, lines...)
		var senders sync.WaitGroup
		for _, r := range rows {
			batch := f.batch(table, r)
			senders.Go(func() {
				if rowErrors, err := batch.Send(f.ctx, kudu.SendOptions{}); err != nil || rowErrors != nil {
					t.Error(rowErrors, err)
				}
			})
		}
		senders.Wait()
	}
	f.holds(table, want...)
}
