package ordering

import (
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	segmentOverhead = 128
	shareOverhead   = 24

	// segmentBytes is the largest allocation that Go does not round up to whole pages.
	segmentBytes = 32 << 10
)

// segment is a run of rows in the queue. It owns its bytes and can mix batches,
// so that a shuffled stream costs no allocation for each row.
type segment struct {
	table   *journal.Table
	records []byte
	count   int
	shares  []share // whose the rows are, in order
	numbers []int64 // one for each row, on a stream with a sequence
	since   time.Duration
	// endsUnit marks the last rows of a request, or of a group under batch_output.
	endsUnit bool
}

func (g *segment) bytes() int64 {
	return int64(segmentOverhead + len(g.records) + shareOverhead*len(g.shares) + 8*len(g.numbers))
}

// sentBytes is the most that the rows take on their way to Kudu.
func (g *segment) sentBytes() int { return len(g.records) + g.count*g.table.RowOverhead }

func (g *segment) add(r *rows) {
	g.table, g.records, g.count = r.table, append(g.records, r.records...), g.count+r.count
	if last := len(g.shares) - 1; last >= 0 && g.shares[last].batch == r.batch {
		g.shares[last].count += r.count
		g.shares[last].uncounted += r.uncounted
	} else {
		g.shares = append(g.shares, r.share)
	}
}

// each visits the rows in order. The record is reused between calls.
func (g *segment) each(visit func(b *batch, record *journal.Record, offset int)) {
	var record journal.Record
	packed, offset := g.records, 0
	for _, share := range g.shares {
		for range share.count {
			packed = packed[record.Read(packed):]
			visit(share.batch, &record, offset)
			offset++
		}
	}
}

// split removes up to maxRows rows and about maxBytes from the front. It takes
// at least one row and leaves at least one.
func (g *segment) split(maxRows, maxBytes int) segment {
	front := segment{table: g.table, since: g.since}
	var record journal.Record
	for front.count == 0 || front.count < min(maxRows, g.count-1) && front.sentBytes() < maxBytes {
		end := len(front.records)
		front.records, front.count = g.records[:end+record.Read(g.records[end:])], front.count+1
		from := &g.shares[0]
		if len(front.shares) == 0 || front.shares[len(front.shares)-1].batch != from.batch {
			front.shares = append(front.shares, share{batch: from.batch})
		}
		front.shares[len(front.shares)-1].include(&record)
		if from.exclude(&record); from.count == 0 {
			*from, g.shares = share{}, g.shares[1:]
		}
	}
	g.records, g.count = g.records[len(front.records):], g.count-front.count
	if g.numbers != nil {
		front.numbers, g.numbers = g.numbers[:front.count], g.numbers[front.count:]
	}
	return front
}

func (g *segment) detailed() bool {
	return slices.ContainsFunc(g.shares, func(share share) bool { return share.batch.detailed })
}
