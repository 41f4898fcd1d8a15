package journal

import (
	"slices"
	"time"
)

// Encode returns the entry's stored form.
func (e *Entry) Encode() []byte { return e.Append(nil) }

// Append adds the entry's stored form to buffer.
func (e *Entry) Append(buffer []byte) []byte {
	size := 64
	for i := range e.Commands {
		size += 128
		if part := e.Commands[i].Append; part != nil {
			size += len(part.Records) + 32*len(part.Answered)
			if part.Origin != nil {
				size += 512 + len(part.Origin.Slots)
			}
		}
	}
	c := NewWriter(slices.Grow(buffer, size))
	e.layout(c)
	return c.Written()
}

// Decode reads an entry, whose byte slices point into data.
func Decode(data []byte) (*Entry, error) {
	entry, c := new(Entry), NewReader(data)
	entry.layout(c)
	return entry, c.Finish()
}

func (e *Entry) layout(c *Codec) {
	c.Version("a log entry", &e.Version)
	Int(c, &e.Clock)
	Int(c, &e.WallMicros)
	c.Bool(&e.Crowded)
	if c.Has(2) {
		Int(c, &e.Share)
	}
	if c.Has(3) {
		Int(c, &e.Disk)
	}
	Slice(c, &e.Commands, func(command *Command) {
		c.String(&command.Stream)
		Optional(c, &command.Configure, func(configure *Configure) { configure.Layout(c) })
		c.Bool(&command.Close)
		Optional(c, &command.Append, func(part *Part) { part.Layout(c) })
		c.Bool(&command.Force)
		Optional(c, &command.Cut, func(cut *Cut) { cut.layout(c) })
		Optional(c, &command.Done, func(done *Done) { done.layout(c) })
		Optional(c, &command.Adjust, func(adjust *Adjust) { adjust.layout(c) })
		Slice(c, &command.Renew, c.String)
		if c.Has(2) {
			Optional(c, &command.Mark, func(mark *Mark) { mark.layout(c) })
			Slice(c, &command.Release, func(id *LetterID) { id.Layout(c) })
			Optional(c, &command.Forget, func(forget *Forget) { forget.layout(c) })
		}
		if c.Has(3) {
			Optional(c, &command.Spill, func(spill *Spill) { spill.layout(c) })
			Int(c, &command.Hold)
		}
		if c.Has(4) {
			Optional(c, &command.Move, func(move *Move) { move.layout(c) })
		}
	})
}

// Layout describes the settings to c.
func (s *Configure) Layout(c *Codec) {
	c.Uint64(&s.Incarnation)
	c.Uint64(&s.Generation)
	c.Bytes(&s.Definition)
	s.Table.Layout(c)
	Int(c, &s.QueueBytes)
	c.Bool(&s.Paused)
	c.Uint64(&s.Resumes)
	c.Bool(&s.Closing)
}

// Layout describes the table to c.
func (t *Table) Layout(c *Codec) {
	c.String(&t.ID)
	c.Bytes(&t.Schema)
	c.String(&t.SequenceColumn)
	Int(c, &t.RowOverhead)
}

// Layout describes the part to c. Reading checks that the records are whole.
func (p *Part) Layout(c *Codec) {
	c.Uint64(&p.Generation)
	c.String(&p.Batch)
	c.String(&p.Digest)
	Int(c, &p.Total)
	c.Bool(&p.Detailed)
	c.Bool(&p.WholeRequest)
	c.Bool(&p.Replay)
	Slice(c, &p.Answered, c.String)
	c.Uint64(&p.Cursor)
	c.Bytes(&p.Records)
	if c.Reading() && !Each(p.Records, func(*Record, []byte) {}) {
		c.Fail(ErrCorrupt)
	}
	if c.Has(2) {
		c.Bool(&p.Deletes)
		Optional(c, &p.Claims, func(claims *Claims) { claims.layout(c) })
	}
	if c.Has(4) {
		Optional(c, &p.Origin, func(origin *Origin) { origin.layout(c) })
	}
}

// Layout describes the id to c.
func (id *LetterID) Layout(c *Codec) {
	Int(c, &id.WallMicros)
	c.Uint64(&id.Serial)
}

func (all *Claims) layout(c *Codec) {
	Int(c, &all.ReadAt)
	Int(c, &all.LastDelete)
	Slice(c, &all.Letters, func(claim *Claim) {
		claim.Layout(c)
		Int(c, &claim.Index)
		c.Bool(&claim.Always)
		c.Bool(&claim.Provable)
	})
}

func (m *Mark) layout(c *Codec) {
	c.Uint64(&m.Number)
	c.String(&m.Tablet)
	c.Bool(&m.Blind)
}

func (f *Forget) layout(c *Codec) {
	c.String(&f.Group)
	Optional(c, &f.Idle, func(idle *time.Duration) { Int(c, idle) })
}

func (s *Spill) layout(c *Codec) {
	c.Bool(&s.Rows)
	c.Bool(&s.Letters)
	c.Bool(&s.Receipts)
	Int(c, &s.PageBytes)
}

func (t *Cut) layout(c *Codec) {
	c.Bool(&t.Letters)
	c.Uint64(&t.Writer)
	Int(c, &t.MinRows)
	Int(c, &t.MaxRows)
	c.Bool(&t.OneRequest)
	c.Bool(&t.WholeUnits)
	if c.Has(3) {
		Int(c, &t.MaxBytes)
	}
}

func (d *Done) layout(c *Codec) {
	c.Bool(&d.Letters)
	c.Uint64(&d.Number)
	Slice(c, &d.Positions, func(position *int) { Int(c, position) })
	Slice(c, &d.Failures, func(failure *Failure) {
		Int(c, &failure.Position)
		ReasonLayout(c, &failure.Reason)
	})
	if c.Has(2) {
		Slice(c, &d.Reached, c.String)
	}
}

func (a *Adjust) layout(c *Codec) {
	c.String(&a.Group)
	c.Bool(&a.Reset)
	c.Bool(&a.Counter)
	Optional(c, &a.To, func(to *int64) { Int(c, to) })
}
