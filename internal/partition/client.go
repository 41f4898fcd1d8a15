package partition

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	// Hold is how long a call is held for an election before it gives up.
	Hold = 10 * time.Second
	// waitSlice is the longest that an owner holds an answer. Longer waits ask
	// again, so that they survive a change of owner and notice a shutdown.
	waitSlice = time.Second
)

// Cluster is what a Client needs of raftcluster.Node.
type Cluster interface {
	Partitions() int
	Call(ctx context.Context, partition int, request []byte) ([]byte, error)
}

// Client calls the owners of partitions, on this node or another.
type Client struct {
	cluster Cluster
	host    *Host
}

// NewClient returns a client of the cluster's partitions.
func NewClient(cluster Cluster, host *Host) *Client {
	return &Client{cluster: cluster, host: host}
}

// Count returns the number of partitions.
func (c *Client) Count() int { return c.cluster.Partitions() }

// Each runs visit for every partition side by side, and returns the errors by partition.
func (c *Client) Each(visit func(partition int) error) []error {
	errs := make([]error, c.Count())
	var calls sync.WaitGroup
	for partition := range errs {
		calls.Go(func() { errs[partition] = visit(partition) })
	}
	calls.Wait()
	return errs
}

func (c *Client) call(ctx context.Context, partition int, q *call) (reply, error) {
	q.wait.Limit = min(q.wait.Limit, waitSlice)
	size := 256
	if q.part != nil {
		// Encoding a call copies the records, which an owner on this node can be spared. If it fails for any reason
		// but a refusal, the usual way below finds the next owner.
		if o := c.host.owner(partition); o != nil {
			if r, err := o.answer(ctx, q); err == nil || refusalNumber(err) != 0 {
				return r, err
			}
		}
		size += len(q.part.Records) + 32*len(q.part.Answered)
	}
	writer := journal.NewWriter(make([]byte, 0, size))
	q.layout(writer)
	var r reply
	data, err := c.cluster.Call(ctx, partition, writer.Written())
	if err != nil {
		return r, err
	}
	reader := journal.NewReader(data)
	r.layout(reader)
	return r, cmp.Or(reader.Finish(), r.err())
}

// administer is held through an election.
func (c *Client) administer(ctx context.Context, partition int, q *call) (*adminReply, error) {
	ctx, cancel := context.WithTimeout(ctx, Hold)
	defer cancel()
	q.admin = cmp.Or(q.admin, new(adminCall))
	r, err := c.call(ctx, partition, q)
	return cmp.Or(r.admin, new(adminReply)), err
}

// Append has a part of rows records accepted. The receipt is nil only for a
// source's chunk that was accepted long ago.
func (c *Client) Append(ctx context.Context, partition int, name string, part *journal.Part, rows int, wait Wait) (*journal.Receipt, error) {
	r, err := c.call(ctx, partition, &call{kind: kindAppend, stream: name, generation: part.Generation, part: part, rows: rows, wait: wait})
	return r.receipt, err
}

// Receipt returns what a partition knows of a batch, or nil. It may return
// sooner than wait says.
func (c *Client) Receipt(ctx context.Context, partition int, name, batch string, wait Wait) (*journal.Receipt, error) {
	r, err := c.call(ctx, partition, &call{kind: kindReceipt, stream: name, batch: batch, wait: wait})
	return r.receipt, err
}

// Stats sums the partitions of one stream, once they have its generation, or of
// all streams if s is nil. It also lists the partitions that did not answer.
func (c *Client) Stats(ctx context.Context, s *catalog.Stream) (sums map[string]stream.Stats, unreachable []int) {
	s = cmp.Or(s, new(catalog.Stream))
	replies := make([]*adminReply, c.Count())
	errs := c.Each(func(partition int) (err error) {
		replies[partition], err = c.administer(ctx, partition, &call{kind: kindStats, stream: s.Name, generation: s.Generation})
		return err
	})
	sums = map[string]stream.Stats{}
	for partition, err := range errs {
		if err != nil {
			unreachable = append(unreachable, partition)
		}
		addStats(sums, replies[partition].Stats)
	}
	return sums, unreachable
}

// Flush has all that is queued written, and waits for it until the deadline or
// until ctx ends.
func (c *Client) Flush(ctx context.Context, s *catalog.Stream, deadline time.Time) (api.Flushed, error) {
	results := make([]api.Flushed, c.Count())
	held := context.WithoutCancel(ctx)
	errs := c.Each(func(partition int) error {
		r, err := c.administer(held, partition, &call{kind: kindForce, stream: s.Name, generation: s.Generation})
		rows := &adminCall{Forced: r.Forced}
		for waiting := r.Forced.Through > r.Forced.After; waiting && err == nil; {
			r, err = c.administer(held, partition, &call{kind: kindFlushed, stream: s.Name, admin: rows, wait: Wait{Limit: time.Until(deadline)}})
			results[partition] = r.Flushed
			waiting = r.Flushed.Queued > 0 && time.Now().Before(deadline) && ctx.Err() == nil
		}
		return err
	})
	sum := api.Flushed{Errors: []api.RecordError{}}
	for _, result := range results {
		sum.Written, sum.Failed, sum.Queued = sum.Written+result.Written, sum.Failed+result.Failed, sum.Queued+result.Queued
		sum.Errors = append(sum.Errors, result.Errors...)
	}
	slices.SortFunc(sum.Errors, func(a, b api.RecordError) int { return cmp.Or(cmp.Compare(a.Batch, b.Batch), a.Index-b.Index) })
	return sum, cmp.Or(errs...)
}

// Groups returns a page of groups from all partitions, by name.
func (c *Client) Groups(ctx context.Context, s *catalog.Stream, query GroupQuery) ([]stream.GroupState, error) {
	pages := make([][]stream.GroupState, c.Count())
	errs := c.Each(func(partition int) error {
		r, err := c.administer(ctx, partition, &call{kind: kindGroups, stream: s.Name, generation: s.Generation, admin: &adminCall{Groups: query}})
		for i := range r.Groups {
			r.Groups[i].Partition = partition
		}
		pages[partition] = r.Groups
		return err
	})
	groups := slices.Concat(pages...)
	slices.SortFunc(groups, func(a, b stream.GroupState) int { return cmp.Compare(a.Group, b.Group) })
	return groups[:min(len(groups), query.Limit)], cmp.Or(errs...)
}

// Adjust changes a group on its partition, and returns it as it is afterwards.
func (c *Client) Adjust(ctx context.Context, s *catalog.Stream, partition int, change journal.Adjust) (stream.GroupState, error) {
	r, err := c.administer(ctx, partition, &call{kind: kindAdjust, stream: s.Name, generation: s.Generation, admin: &adminCall{Adjust: &change}})
	if err != nil || len(r.Groups) == 0 {
		return stream.GroupState{}, cmp.Or(err, errors.New("the partition's owner named no group"))
	}
	r.Groups[0].Partition = partition
	return r.Groups[0], nil
}

// renew ignores failures: a partition without an owner expires nothing meanwhile.
func (c *Client) renew(ctx context.Context, from int, name string, batches []string) {
	c.Each(func(partition int) error {
		if partition != from {
			_, _ = c.administer(ctx, partition, &call{kind: kindRenew, stream: name, admin: &adminCall{Batches: batches}})
		}
		return nil
	})
}
