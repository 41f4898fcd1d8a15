package trial

import (
	"context"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
)

// Faults between the nodes. Producers and Kudu still reach every node.

func (t *Trial) cutNetwork(ctx context.Context) error {
	return t.partition(ctx, func(link rig.Link) { link.Cut() })
}

// stallNetwork gives the nodes no sign, and delivers their old messages when it ends.
func (t *Trial) stallNetwork(ctx context.Context) error {
	return t.partition(ctx, func(link rig.Link) {
		link.HoldRequests()
		link.HoldReplies()
	})
}

func (t *Trial) partition(ctx context.Context, sever func(rig.Link)) error {
	victim, err := t.owner(ctx, t.random.IntN(rig.Partitions))
	if err != nil {
		return err
	}
	other := pick(t, t.Others(victim))
	isolated := func(l rig.Link) bool { return l.From == victim || l.To == victim }
	shapes := []func(rig.Link) bool{
		isolated,
		func(l rig.Link) bool { return isolated(l) && (l.From == other || l.To == other) },
		func(l rig.Link) bool { return l.From == victim },
		func(l rig.Link) bool { return l.To == victim },
		func(rig.Link) bool { return true },
	}
	shape := max(0, t.random.IntN(len(shapes)+2)-2) // isolation most often
	for _, link := range t.Links {
		if shapes[shape](link) {
			sever(link)
			defer link.Heal()
		}
	}
	if shape == 0 {
		return t.awaitTakeover(ctx, victim)
	}
	t.linger(4 * time.Second)
	return nil
}
