package partition

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// renew ignores failures: a partition without an owner expires nothing meanwhile. A batch of many tables has parts
// in other streams on the same partition too.
func (c *Client) renew(ctx context.Context, from int, name string, renewal *adminCall) {
	_, table := catalog.SplitName(name)
	c.Each(func(partition int) error {
		if partition != from || table != "" {
			_, _ = c.administer(ctx, partition, &call{kind: kindRenew, stream: name, admin: renewal})
		}
		return nil
	})
}

// renew keeps the receipts of unfinished batches in all the streams that share them. Otherwise a retry during one
// table's outage would be written to the other tables again.
func (o *owner) renew(ctx context.Context, name string, renewal *adminCall) error {
	names := []string{name}
	if parent, table := catalog.SplitName(name); table != "" {
		o.mu.Lock()
		for other, s := range o.machine.Streams() {
			if of, _ := catalog.SplitName(other); of == parent && other != name && (renewal.Age > 0 || slices.ContainsFunc(renewal.Batches, s.Knows)) {
				names = append(names, other)
			}
		}
		o.mu.Unlock()
	}
	var logging errgroup.Group
	for _, name := range names {
		logging.Go(func() error {
			_, err := o.submit(ctx, journal.Command{Stream: name, Renew: renewal.Batches, Hold: renewal.Age})
			return err
		})
	}
	return logging.Wait()
}
