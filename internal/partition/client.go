package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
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
	Version() int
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

// Version returns the cluster's format version.
func (c *Client) Version() int { return c.cluster.Version() }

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
	q.version, q.wait.Limit = c.Version(), min(q.wait.Limit, waitSlice)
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

// Offer is a part for a partition.
type Offer struct {
	*journal.Part
	Rows int
	// Promised says that AskForRoom has succeeded, so the part is not refused for lack of room.
	Promised bool
}

// Append has a part accepted. The receipt is nil only for a source's chunk that was accepted long ago.
func (c *Client) Append(ctx context.Context, partition int, name string, offer Offer, wait Wait) (*journal.Receipt, error) {
	r, err := c.call(ctx, partition, &call{
		kind: kindAppend, stream: name, generation: offer.Generation, part: offer.Part, rows: offer.Rows, promised: offer.Promised, wait: wait,
	})
	return r.receipt, err
}

// AskForRoom returns the refusal that Append would give, and accepts nothing. It needs version 2.
func (c *Client) AskForRoom(ctx context.Context, partition int, s *catalog.Stream, part journal.Part) error {
	if !s.Definition.Grouped() {
		part.Records = nil // only their groups and order numbers count
	}
	_, err := c.call(ctx, partition, &call{kind: kindRoom, stream: s.Name, generation: part.Generation, part: &part})
	return err
}

// Repeat returns the receipt of a batch that was accepted with this digest, or nil if the partition does not know it.
func (c *Client) Repeat(ctx context.Context, partition int, name, batch, digest string) (*journal.Receipt, error) {
	// No stream has generation 0, so a part that is no repeat is refused.
	receipt, err := c.Append(ctx, partition, name, Offer{Part: &journal.Part{Batch: batch, Digest: digest}}, Wait{})
	if errors.Is(err, journal.ErrStale) {
		return nil, nil
	}
	return receipt, err
}

// Receipt returns what a partition knows of a batch, or nil. It may return
// sooner than wait says.
func (c *Client) Receipt(ctx context.Context, partition int, name, batch string, wait Wait) (*journal.Receipt, error) {
	r, err := c.call(ctx, partition, &call{kind: kindReceipt, stream: name, batch: batch, wait: wait})
	return r.receipt, err
}

// Stats sums the partitions of one stream, once they have its generation, or of
// all streams if s is nil. It also lists the partitions that did not answer. A parent's stats include its children's,
// which are listed too.
func (c *Client) Stats(ctx context.Context, s *catalog.Stream) (sums map[string]stream.Stats, unreachable []int) {
	hasChildren := s != nil && s.Definition.HasManyTables()
	s = cmp.Or(s, new(catalog.Stream))
	replies := make([]*adminReply, c.Count())
	errs := c.Each(func(partition int) (err error) {
		replies[partition], err = c.administer(ctx, partition, &call{kind: kindStats, stream: s.Name, generation: s.Generation})
		if err == nil && hasChildren {
			replies[partition], err = c.administer(ctx, partition, &call{kind: kindStats})
		}
		return err
	})
	sums = map[string]stream.Stats{}
	for partition, err := range errs {
		if err != nil {
			unreachable = append(unreachable, partition)
		}
		addStats(sums, replies[partition].Stats)
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if parent, table := catalog.SplitName(name); table != "" {
			whole, child := sums[parent], sums[name]
			if child.Stall != "" {
				child.Stall = fmt.Sprintf("table %q: %s", table, child.Stall)
			}
			whole.Add(child)
			sums[parent] = whole
		}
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
			if results[partition] = r.Flushed; r.Forced.Through > 0 { // an owner of version 1 leaves it out
				rows.Forced = r.Forced
			}
			waiting = r.Flushed.Queued > r.Forced.Unlisted && time.Now().Before(deadline) && ctx.Err() == nil
		}
		return err
	})
	sum := SumFlushed(results)
	for i := range sum.Errors {
		_, sum.Errors[i].Table = catalog.SplitName(s.Name)
	}
	return sum, cmp.Or(errs...)
}

// SumFlushed joins the results of flushes, with the errors in the order of their records.
func SumFlushed(results []api.Flushed) api.Flushed {
	sum := api.Flushed{Errors: []api.RecordError{}}
	for _, result := range results {
		sum.Written, sum.Failed, sum.Queued = sum.Written+result.Written, sum.Failed+result.Failed, sum.Queued+result.Queued
		sum.Errors = append(sum.Errors, result.Errors...)
	}
	slices.SortFunc(sum.Errors, func(a, b api.RecordError) int { return cmp.Or(cmp.Compare(a.Batch, b.Batch), a.Index-b.Index) })
	return sum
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

// ForgetCounters has every partition forget counters, and returns how many went. It needs version 2.
func (c *Client) ForgetCounters(ctx context.Context, s *catalog.Stream, forget journal.Forget) (int, error) {
	var forgotten atomic.Int64
	errs := c.Each(func(partition int) error {
		r, err := c.administer(ctx, partition, &call{kind: kindForget, stream: s.Name, generation: s.Generation, admin: &adminCall{Forget: &forget}})
		forgotten.Add(int64(r.Count))
		return err
	})
	return int(forgotten.Load()), cmp.Or(errs...)
}

// Histories returns each partition's History. It needs version 2.
func (c *Client) Histories(ctx context.Context, s *catalog.Stream) ([]History, error) {
	histories := make([]History, c.Count())
	errs := c.Each(func(partition int) error {
		r, err := c.administer(ctx, partition, &call{kind: kindHistory, stream: s.Name, generation: s.Generation})
		histories[partition] = r.History
		return err
	})
	return histories, cmp.Or(errs...)
}

// ReleaseLetters tells the partitions that letters have left the dead-letter table. It ignores failures: a partition
// then watches their keys for nothing, within its bound.
func (c *Client) ReleaseLetters(ctx context.Context, name string, ids []string) {
	if c.Version() < 2 {
		return
	}
	byStream := map[string][][]journal.LetterID{}
	for _, text := range ids {
		id, partition, err := ParseLetterID(text)
		if err != nil {
			continue
		}
		of, at := name, partition%c.Count()
		if table := sink.TableOfLetter(text); table != "" {
			of = catalog.ChildName(name, table)
		}
		if byStream[of] == nil {
			byStream[of] = make([][]journal.LetterID, c.Count())
		}
		byStream[of][at] = append(byStream[of][at], id)
	}
	c.Each(func(partition int) error {
		for name, byPartition := range byStream {
			if letters := byPartition[partition]; len(letters) > 0 {
				_, _ = c.administer(ctx, partition, &call{kind: kindRelease, stream: name, admin: &adminCall{Letters: letters}})
			}
		}
		return nil
	})
}
