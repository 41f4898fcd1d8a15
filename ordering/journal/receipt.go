package journal

import "github.com/kudugateway/kudu-gateway/internal/verdict"

// Receipt is what one partition knows of a batch.
type Receipt struct {
	Total     int // records in the whole request
	Counts    verdict.Counts
	Uncounted int // unwritten rows that Counts leaves out
	Errors    []RecordError
	Results   []verdict.Result // by index; only for a detailed part
}

// RecordError is the failure of one record.
type RecordError struct {
	Index int
	verdict.Reason
	// Place counts the rows of the stream's queue up to this one. 0: never queued.
	Place uint64
}

// Judged reports whether Kudu has judged every record that is not waiting for its turn.
func (r *Receipt) Judged() bool {
	return r.Counts.Queued == 0 && (r.Uncounted == 0 || r.Counts.Waiting > 0)
}

// Final reports whether every record has its verdict.
func (r *Receipt) Final() bool { return r.Judged() && r.Counts.Waiting == 0 }

// Layout describes the receipt to c.
func (r *Receipt) Layout(c *Codec) {
	Int(c, &r.Total)
	CountsLayout(c, &r.Counts)
	Int(c, &r.Uncounted)
	Slice(c, &r.Errors, func(failure *RecordError) {
		Int(c, &failure.Index)
		ReasonLayout(c, &failure.Reason)
		c.Uint64(&failure.Place)
	})
	Slice(c, &r.Results, func(result *verdict.Result) {
		Int(c, &result.Index)
		c.String(&result.Status)
		Optional(c, &result.Sequence, func(number *int64) { Int(c, number) })
		c.Bool(&result.Overtook)
	})
}

// CountsLayout describes counts to c.
func CountsLayout(c *Codec, n *verdict.Counts) {
	for _, count := range [...]*int{
		&n.Received, &n.Written, &n.Failed, &n.Skipped, &n.Unconfirmed, &n.Queued, &n.Waiting, &n.Overtook,
	} {
		Int(c, count)
	}
}
