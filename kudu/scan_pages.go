package kudu

import (
	"bytes"
	"container/heap"
	"context"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
)

const (
	// An ordered scan holds two pages of every tablet, so its pages shrink to share this much.
	scanMergeSize   = 16 << 20
	minScanPageSize = 16 << 10
	windDownTime    = time.Second
)

// delivery is a tablet's next page, or why there is none.
type delivery struct {
	page page
	err  error
}

// fetchers are the goroutines that read tablets for one scan. Each is at most one page ahead of the caller.
type fetchers struct {
	scan    *scan
	ctx     context.Context
	cancel  context.CancelFunc
	stopped chan struct{}
	turns   chan struct{} // one for each call in flight
	running sync.WaitGroup
}

func (s *scan) newFetchers(ctx context.Context) *fetchers {
	f := &fetchers{scan: s, stopped: make(chan struct{}), turns: make(chan struct{}, s.Parallel)}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f
}

// stop gives calls in flight a moment to end before it cancels them. A cancelled call leaves its scanner open for a
// minute, and one that is half sent ends a connection that writes share.
func (f *fetchers) stop() {
	close(f.stopped)
	timer := time.AfterFunc(windDownTime, f.cancel)
	f.running.Wait()
	timer.Stop()
	f.cancel()
}

func (f *fetchers) isStopped() bool {
	select {
	case <-f.stopped:
		return true
	default:
		return false
	}
}

// read sends a tablet's pages, and reports whether it got to their end.
func (f *fetchers) read(tabletID string, to chan<- delivery) bool {
	c := &cursor{scan: f.scan, tabletID: tabletID}
	defer c.close(f.ctx)
	for !c.finished {
		f.turns <- struct{}{}
		if f.isStopped() {
			<-f.turns
			return false
		}
		g, err := c.fetch(f.ctx)
		<-f.turns
		if err == nil && g.remaining == 0 {
			continue
		}
		if !f.handOver(c, delivery{g, err}, to) || err != nil {
			return false
		}
	}
	return true
}

// handOver waits for the caller, however slow, and keeps the scanner alive meanwhile.
func (f *fetchers) handOver(c *cursor, d delivery, to chan<- delivery) bool {
	for {
		select {
		case to <- d:
			return true
		case <-f.stopped:
			return false
		case <-time.After(f.scan.KeepAlive):
			c.keepAlive(f.ctx)
		}
	}
}

// eachPage calls visit for the tablets' pages as they come.
func (s *scan) eachPage(ctx context.Context, tablets []string, visit func(page) error) error {
	f := s.newFetchers(ctx)
	defer f.stop()
	unread, pages := make(chan string, len(tablets)), make(chan delivery)
	for _, id := range tablets {
		unread <- id
	}
	close(unread)
	for range min(s.Parallel, len(tablets)) {
		f.running.Go(func() {
			for id := range unread {
				if !f.read(id, pages) {
					return
				}
			}
		})
	}
	go func() {
		f.running.Wait()
		close(pages)
	}()
	for d := range pages {
		if d.err != nil {
			return d.err
		}
		if err := visit(d.page); err != nil {
			return err
		}
		d.page.memory.Recycle()
	}
	return nil
}

func (s *scan) concatenate(ctx context.Context, tablets []string, visit func(*RowBuilder) error) error {
	row := NewRowBuilder(s.table.schema)
	return s.eachPage(ctx, tablets, func(g page) error {
		for g.remaining > 0 {
			if err := g.next(&s.projection, row); err != nil {
				return err
			}
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// mergeInput is one tablet of an ordered scan, at its lowest unread row.
type mergeInput struct {
	pages chan delivery
	page  page
	row   *RowBuilder
	key   []byte
}

// next moves row to the tablet's next row, if there is one.
func (in *mergeInput) next(p *projection) (bool, error) {
	if in.page.remaining == 0 {
		in.page.memory.Recycle()
		d, more := <-in.pages
		if in.page = d.page; !more || d.err != nil {
			return false, d.err
		}
	}
	err := in.page.next(p, in.row)
	return err == nil, err
}

func (s *scan) merge(ctx context.Context, tablets []string, visit func(*RowBuilder) error) error {
	schema := s.table.schema
	s.pageSize = min(max(scanMergeSize/(2*len(tablets)+1), minScanPageSize), scanPageSize)
	f := s.newFetchers(ctx)
	defer f.stop()
	inputs := make([]*mergeInput, len(tablets))
	for i, id := range tablets {
		inputs[i] = &mergeInput{pages: make(chan delivery), row: NewRowBuilder(schema)}
		f.running.Go(func() {
			defer close(inputs[i].pages)
			f.read(id, inputs[i].pages)
		})
	}
	keyColumns, cells := schema.keyColumns(), make([][]byte, schema.keyCount)
	var waiting mergeHeap
	advance := func(in *mergeInput) error {
		ok, err := in.next(&s.projection)
		if ok {
			for col := range cells {
				cells[col] = in.row.Cell(col)
			}
			in.key = partition.AppendKey(in.key[:0], keyColumns, cells)
			heap.Push(&waiting, in)
		}
		return err
	}
	for _, in := range inputs {
		if err := advance(in); err != nil {
			return err
		}
	}
	for len(waiting) > 0 {
		in := heap.Pop(&waiting).(*mergeInput)
		if err := visit(in.row); err != nil {
			return err
		}
		if err := advance(in); err != nil {
			return err
		}
	}
	return nil
}

type mergeHeap []*mergeInput

func (h mergeHeap) Len() int           { return len(h) }
func (h mergeHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h mergeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *mergeHeap) Push(in any)       { *h = append(*h, in.(*mergeInput)) }

func (h *mergeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
