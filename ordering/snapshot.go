package ordering

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/internal/chain"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const snapshotVersion = 1

// Snapshot returns the whole state, to be written end to end. Queued rows are
// not copied, and the chunks stay valid while later entries are applied.
func (m *Machine) Snapshot() [][]byte {
	c := journal.NewChunkedWriter()
	m.layout(c)
	return c.Chunks()
}

// Restore replaces the state with a snapshot's.
func (m *Machine) Restore(data []byte) error {
	restored, c := Machine{streams: map[string]*Stream{}}, journal.NewCopyingReader(data)
	restored.layout(c)
	if err := c.Finish(); err != nil {
		return fmt.Errorf("reading a snapshot: %w", err)
	}
	*m = restored
	return nil
}

func (m *Machine) layout(c *journal.Codec) {
	c.Version("a partition's snapshot", snapshotVersion)
	journal.Int(c, &m.now.clock)
	journal.Int(c, &m.now.wallMicros)
	names := slices.Sorted(maps.Keys(m.streams))
	journal.Slice(c, &names, func(name *string) {
		c.String(name)
		if c.Reading() {
			m.streams[*name] = newStream(m.now)
		}
		(&snapshot{c: c, s: m.streams[*name]}).stream()
	})
}

// snapshot writes or reads one stream.
type snapshot struct {
	c       *journal.Codec
	s       *Stream
	tables  journal.Shared[journal.Table]
	batches journal.Shared[batch]
	groups  journal.Shared[group]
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
	n.shelves()
	n.counters()
	n.room()
	n.queue()
	n.letters()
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

func (n *snapshot) batch(pointer **batch) {
	c := n.c
	n.batches.Code(c, pointer, func(b *batch) {
		c.String(&b.id)
		c.String(&b.digest)
		b.Layout(c)
		c.Bool(&b.detailed)
		c.Bool(&b.answered)
		journal.Int(c, &b.since)
		journal.Int(c, &b.bytes)
	})
}

func (n *snapshot) shelves() {
	all := &n.s.batches
	for at := unfinished; at < shelves; at++ {
		list(n.c, &all.shelves[at], n.batch, func(b *batch) bool {
			if all.byID[b.id] != nil {
				return false
			}
			all.byID[b.id] = b
			all.bytes += b.bytes
			all.shelve(b, at, b.since)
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
		journal.Int(c, &s.counter([]byte(*name)).next)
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
		units := slices.Collect(room.seats.all())
		journal.Slice(c, &units, func(u **unit) { n.unit(*u) })
		return
	}
	for left := c.Count(0); left > 0 && !c.Failed(); left-- {
		var u unit
		if n.unit(&u); !c.Failed() && n.fits(&u) {
			room.seats.addUnit(&u)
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
	journal.Slice(c, segments, func(g *segment) {
		n.table(&g.table)
		c.Bytes(&g.records)
		journal.Slice(c, &g.shares, func(h *share) {
			n.batch(&h.batch)
			journal.Int(c, &h.count)
		})
		journal.Slice(c, &g.numbers, func(number *int64) { journal.Int(c, number) })
		journal.Int(c, &g.since)
		c.Bool(&g.endsUnit)
		if c.Reading() && !g.recount() {
			c.Fail(journal.ErrCorrupt)
		}
		if count += uint64(g.count); c.Reading() {
			n.s.queue.bytes += g.bytes()
		}
	})
	return count
}

// recount fills in the counts that a snapshot leaves out, and reports whether the segment is whole.
func (g *segment) recount() bool {
	var record journal.Record
	packed := g.records
	for i := range g.shares {
		counted := share{batch: g.shares[i].batch}
		for counted.count == 0 || counted.count < g.shares[i].count {
			size := record.Read(packed)
			if size == 0 {
				return false
			}
			packed = packed[size:]
			counted.include(&record)
		}
		g.shares[i], g.count = counted, g.count+counted.count
	}
	return g.count > 0 && len(packed) == 0 && (g.numbers == nil || len(g.numbers) == g.count)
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
	q.taken, q.enqueued = taken, taken+n.segments(&q.segments)
}

func (n *snapshot) letters() {
	c, l := n.c, &n.s.letters
	c.Uint64(&l.serial)
	c.Uint64(&l.flushes)
	c.Uint64(&l.writer)
	journal.Int(c, &l.open)
	journal.Slice(c, &l.queued, func(letter *journal.Letter) {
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
		if c.Reading() {
			l.bytes += letterBytes(letter)
		}
	})
	if l.open < 0 || l.open > len(l.queued) {
		c.Fail(journal.ErrCorrupt)
	}
}
