package trial

import (
	"context"
	"errors"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

// Faults of Kudu, and on the way to it.

func eachProxy(servers []*localkudu.Server, treat func(*proxy.Proxy)) {
	for _, server := range servers {
		treat(server.Proxy())
	}
}

// catch waits until the tablet servers' proxies have caught that many more bytes, and a moment longer.
func (t *Trial) catch(ctx context.Context, bytes int, treat func(*proxy.Proxy), caught func(*proxy.Proxy) int) error {
	sum := func() (total int) {
		eachProxy(t.Kudu.TabletServers(), func(p *proxy.Proxy) { total += caught(p) })
		return total
	}
	bytes += sum()
	eachProxy(t.Kudu.TabletServers(), treat)
	err := await(ctx, func() error {
		if sum() < bytes {
			return errors.New("the gateway writes nothing to Kudu")
		}
		return nil
	})
	time.Sleep(300 * time.Millisecond)
	return err
}

// dropAnswers leaves writes applied, and their owners in doubt.
func (t *Trial) dropAnswers(ctx context.Context) error {
	return t.catch(ctx, 200, (*proxy.Proxy).DropReplies, (*proxy.Proxy).DroppedReplies)
}

// lateWrite holds writes on their way, and lets them reach Kudu after a new owner has written newer records.
func (t *Trial) lateWrite(ctx context.Context) error {
	owner, err := t.owner(ctx, t.random.IntN(rig.Partitions))
	if err != nil {
		return err
	}
	if err := t.catch(ctx, 4000, (*proxy.Proxy).HoldRequests, (*proxy.Proxy).HeldRequests); err != nil {
		return err
	}
	if err := owner.Pause(); err != nil {
		return err
	}
	eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Abandon)
	err = t.awaitTakeover(ctx, owner)
	eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Heal)
	return errors.Join(err, owner.Resume())
}

// loseAnswers has the doubt resolved by the same owner, or by another.
func (t *Trial) loseAnswers(ctx context.Context) error {
	err := t.dropAnswers(ctx)
	if t.random.IntN(2) == 0 {
		err = errors.Join(err, kill(t.anyNode()))
	}
	eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Heal)
	return errors.Join(err, t.Gateway.Start(ctx))
}

// killTabletServer strikes while writes are in doubt, and sometimes takes a node with it.
func (t *Trial) killTabletServer(ctx context.Context) error {
	server := pick(t, t.Kudu.TabletServers())
	err := errors.Join(t.dropAnswers(ctx), server.Kill())
	if t.random.IntN(3) == 0 {
		err = errors.Join(err, kill(t.anyNode()))
	}
	eachProxy(t.Kudu.TabletServers(), (*proxy.Proxy).Heal)
	t.linger(time.Second)
	return errors.Join(err, server.Start(ctx), t.Gateway.Start(ctx), t.flushAll(ctx, t.anyNode()))
}

// killMaster kills one, or the majority, which has the leader in it more often than not.
func (t *Trial) killMaster(ctx context.Context) (err error) {
	masters := t.Kudu.Masters()
	t.random.Shuffle(len(masters), func(i, j int) { masters[i], masters[j] = masters[j], masters[i] })
	masters = masters[:1+t.random.IntN(2)]
	for _, master := range masters {
		err = errors.Join(err, master.Kill())
	}
	t.linger(time.Second)
	for _, master := range masters {
		err = errors.Join(err, master.Start(ctx))
	}
	return errors.Join(err, await(ctx, func() error { return t.Direct.Ping(ctx) }))
}
