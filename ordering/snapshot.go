package ordering

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/internal/chain"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Snapshot returns the whole state, to be written end to end. Queued rows are
// not copied, and the buffers stay valid while later entries are applied.
func (m *Machine) Snapshot() [][]byte {
	for _, s := range m.streams {
		s.catchUp(m.now, m.pressure)
	}
	c := journal.NewLendingWriter()
	m.layout(c)
	return c.Buffers()
}

// Restore replaces the state with a snapshot's.
func (m *Machine) Restore(data []byte) error {
	restored, c := New(m.files.spool), journal.NewCopyingReader(data)
	restored.layout(c)
	if err := c.Finish(); err != nil {
		return fmt.Errorf("reading a snapshot: %w", err)
	}
	*m = *restored
	for _, s := range m.streams {
		m.dues[s.slot] = m.dueUnder(s, m.pressure)
	}
	return nil
}

func (m *Machine) layout(c *journal.Codec) {
	c.Version("a partition's snapshot", &m.now.version)
	journal.Int(c, &m.now.clock)
	journal.Int(c, &m.now.wallMicros)
	if c.Has(3) {
		c.Uint64(&m.files.serial)
	}
	names := slices.Sorted(maps.Keys(m.streams))
	journal.Slice(c, &names, func(name *string) {
		c.String(name)
		if c.Reading() {
			m.close(m.streams[*name]) // only corrupt data names one twice
			m.open(*name)
		}
		n := &snapshot{c: c, s: m.streams[*name]}
		n.batch = n.sharedBatch
		n.stream()
	})
}

// snapshot writes or reads one stream.
type snapshot struct {
	c       *journal.Codec
	s       *Stream
	tables  journal.Shared[journal.Table]
	batches journal.Shared[batch]
	groups  journal.Shared[group]
	batch   func(**batch) // codes a pointer to one
}

func (n *snapshot) stream() {
	c, s := n.c, n.s
	s.settings.Layout(c)
	if c.Reading() && !c.Failed() {
		definition, err := readDefinition(&s.settings)
		c.Fail(err)
		s.configure(new(s.settings), definition)
	}
	if c.Failed() {
		return
	}
	n.table(&s.table)
	c.String(&s.halted)
	c.Uint64(&s.cursor)
	journal.CountsLayout(c, &s.totals)
	n.stages()
	n.counters()
	n.room()
	n.queue()
	n.letters()
	if c.Has(2) {
		n.marks()
		n.history()
	}
	if c.Has(3) {
		n.pages()
	}
	if c.Has(4) {
		journal.Int(c, &s.replayed)
		n.bookmarks()
	}
	if c.Reading() {
		s.measure()
	}
}

// list codes the items of a chain. When reading, it hands each to restore, which may refuse it.
func list[T any, P chain.Item[T]](c *journal.Codec, items *chain.List[T, P], code func(**T), restore func(*T) bool) {
	pointers := slices.Collect(items.All())
	journal.Slice(c, &pointers, func(item **T) {
		if code(item); c.Reading() && !c.Failed() && !restore(*item) {
			c.Fail(journal.ErrCorrupt)
		}
	})
}

func (n *snapshot) table(table **journal.Table) {
	n.tables.Code(n.c, table, func(t *journal.Table) { t.Layout(n.c) })
}

func (n *snapshot) sharedBatch(pointer **batch) {
	n.batches.Code(n.c, pointer, func(b *batch) { b.layout(n.c) })
}

func (n *snapshot) stages() {
	all := &n.s.batches
	for at := unfinished; at < stageCount; at++ {
		list(n.c, &all.stages[at], n.batch, func(b *batch) bool {
			if all.byID[b.id] != nil {
				return false
			}
			all.remember(b, at, b.since)
			return true
		})
	}
}

func (n *snapshot) counters() {
	c, s := n.c, n.s
	names := make([]string, 0, s.counters.Len())
	for counter := range s.counters.All() {
		names = append(names, counter.name)
	}
	slices.Sort(names)
	journal.Slice(c, &names, func(name *string) {
		c.String(name)
		if c.Failed() || s.definition.Sequence == nil {
			c.Fail(journal.ErrCorrupt)
			return
		}
		counter := s.counters.Get([]byte(*name))
		if c.Reading() {
			counter = s.counter([]byte(*name))
		}
		if journal.Int(c, &counter.next); c.Has(2) {
			journal.Int(c, &counter.used)
		}
	})
}

func (n *snapshot) rows(r *rows) {
	c := n.c
	c.Bytes(&r.records)
	if len(r.records) == 0 {
		return // the unit only uses up a number
	}
	n.batch(&r.batch)
	n.table(&r.table)
	if c.Reading() && !journal.Each(r.records, func(record *journal.Record, _ []byte) { r.include(record) }) {
		c.Fail(journal.ErrCorrupt)
	}
}

func (n *snapshot) group(pointer **group) {
	c := n.c
	n.groups.Code(c, pointer, func(g *group) {
		c.String(&g.name)
		journal.Int(c, &g.next)
		journal.Int(c, &g.maximum)
		c.Bool(&g.bounded)
		c.Bool(&g.closed)
		journal.Int(c, &g.touched)
	})
}

func (n *snapshot) room() {
	c, room := n.c, &n.s.room
	journal.Int(c, &room.clock)
	c.Uint64(&room.arrivals)
	list(c, &room.idle, n.group, func(g *group) bool {
		if n.s.definition.EnforceOrder == nil || room.groups.Get([]byte(g.name)) != nil {
			return false
		}
		n.s.addGroup(g)
		return true
	})
	if !c.Reading() {
		units := slices.Collect(room.units.all())
		journal.Slice(c, &units, func(u **unit) { n.unit(*u) })
		return
	}
	for left := c.Count(0); left > 0 && !c.Failed(); left-- {
		var u unit
		if n.unit(&u); !c.Failed() && n.fits(&u) {
			room.units.addUnit(&u)
			room.enter(&u)
		} else {
			c.Fail(journal.ErrCorrupt)
		}
	}
	room.locate()
}

func (n *snapshot) fits(u *unit) bool {
	// Only batch_output leaves a unit in the room after its turn.
	return n.s.room.groups.Get([]byte(u.group.name)) == u.group && (u.order >= u.group.next || n.s.definition.Outbound == stream.BatchOutput)
}

func (n *snapshot) unit(u *unit) {
	c := n.c
	n.rows(&u.rows)
	n.group(&u.group)
	journal.Int(c, &u.order)
	c.Uint64(&u.arrival)
	journal.Int(c, &u.since)
	journal.Int(c, &u.wallMicros)
}

// segments returns how many rows they hold.
func (n *snapshot) segments(segments *[]segment) (count uint64) {
	c := n.c
	journal.Slice(c, segments, func(seg *segment) {
		n.table(&seg.table)
		c.Bytes(&seg.records)
		journal.Slice(c, &seg.batchRows, func(run *batchRows) {
			n.batch(&run.batch)
			journal.Int(c, &run.count)
		})
		journal.Slice(c, &seg.numbers, func(number *int64) { journal.Int(c, number) })
		journal.Int(c, &seg.since)
		c.Bool(&seg.endsUnit)
		if c.Reading() && !seg.recount() {
			c.Fail(journal.ErrCorrupt)
		}
		count += uint64(seg.count)
	})
	return count
}

// recount fills in the counts that a snapshot leaves out, and reports whether the segment is whole.
func (seg *segment) recount() bool {
	var record journal.Record
	packed := seg.records
	for i := range seg.batchRows {
		counted := batchRows{batch: seg.batchRows[i].batch}
		for counted.count == 0 || counted.count < seg.batchRows[i].count {
			size := record.Read(packed)
			if size == 0 {
				return false
			}
			packed = packed[size:]
			counted.include(&record)
		}
		seg.batchRows[i], seg.count = counted, seg.count+counted.count
	}
	return seg.count > 0 && len(packed) == 0 && (seg.numbers == nil || len(seg.numbers) == seg.count)
}

func (n *snapshot) queue() {
	c, q := n.c, &n.s.queue
	c.Uint64(&q.flushes)
	c.Uint64(&q.finished)
	c.Uint64(&q.forced)
	taken := q.finished
	journal.Optional(c, &q.open, func(open *flush) {
		c.Uint64(&open.writer)
		journal.Int(c, &open.wallMicros)
		count := n.segments(&open.segments)
		journal.Slice(c, &open.settled, c.Bool)
		if count == 0 || open.settled != nil && uint64(len(open.settled)) != count {
			c.Fail(journal.ErrCorrupt)
		}
		taken += count
	})
	n.segments(&q.segments)
	q.taken = taken
}

func (n *snapshot) letters() {
	c, l := n.c, &n.s.letters
	c.Uint64(&l.serial)
	c.Uint64(&l.flushes)
	c.Uint64(&l.writer)
	journal.Int(c, &l.open)
	n.letterList(&l.queued)
	if l.open < 0 || l.open > len(l.queued) {
		c.Fail(journal.ErrCorrupt)
	}
}

func (n *snapshot) letterList(letters *[]journal.Letter) {
	c := n.c
	journal.Slice(c, letters, func(letter *journal.Letter) {
		c.Uint64(&letter.Serial)
		journal.Int(c, &letter.WallMicros)
		c.String(&letter.Batch)
		journal.Int(c, &letter.Index)
		c.String(&letter.Group)
		journal.Optional(c, &letter.Sequence, func(number *int64) { journal.Int(c, number) })
		letter.Layout(c)
		isRow := letter.Table != nil
		if c.Bool(&isRow); isRow {
			n.table(&letter.Table)
		}
	})
}

func (n *snapshot) pages() {
	c, s := n.c, n.s
	for _, run := range s.pageRuns() {
		run.layout(c, s.files)
	}
	n.segments(&s.queue.tail)
	n.letterList(&s.letters.tail)
	journal.Slice(c, &s.batches.holds, func(h *hold) {
		journal.Int(c, &h.from)
		journal.Int(c, &h.until)
	})
}

// measure fills in the sums that a snapshot leaves out.
func (s *Stream) measure() {
	q, l := &s.queue, &s.letters
	sum := func(segments []segment) (rows uint64, bytes int64) {
		for i := range segments {
			rows, bytes = rows+uint64(segments[i].count), bytes+segments[i].bytes()
		}
		return rows, bytes
	}
	q.enqueued, q.bytes = sum(slices.Concat(q.segments, q.tail))
	q.enqueued, q.bytes = q.enqueued+q.taken+uint64(q.spilled.count), q.bytes+q.spilled.bytes
	if _, q.lastBytes = sum(*q.last()); q.open != nil {
		_, open := sum(q.open.segments)
		q.bytes += open
	}
	for i := range l.queued {
		if l.bytes += letterBytes(&l.queued[i]); i < l.open {
			l.openBytes = l.bytes
		}
	}
	for i := range l.tail {
		l.tailBytes += letterBytes(&l.tail[i])
	}
	l.bytes += l.tailBytes + l.spilled.bytes
}
