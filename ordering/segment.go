package ordering

import (
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	segmentOverhead   = 128
	batchRowsOverhead = 24

	// segmentBytes is the largest allocation that Go does not round up to whole pages.
	segmentBytes = 32 << 10
)

// segment is a run of rows in the queue. It owns its bytes and can mix batches:
// a shuffled stream releases rows of many batches in turn, and a segment for each
// would cost an allocation a row.
type segment struct {
	table     *journal.Table
	records   []byte
	count     int
	batchRows []batchRows // whose the rows are, in order
	numbers   []int64     // one for each row, on a stream with a sequence
	since     time.Duration
	// endsUnit marks the last rows of a request, or of a group under batch_output.
	endsUnit bool
}

func (seg *segment) bytes() int64 {
	return int64(segmentOverhead + len(seg.records) + batchRowsOverhead*len(seg.batchRows) + 8*len(seg.numbers))
}

// sentBytes is the most that the rows take on their way to Kudu.
func (seg *segment) sentBytes() int { return len(seg.records) + seg.count*seg.table.RowOverhead }

func (seg *segment) add(r *rows) {
	seg.table, seg.records, seg.count = r.table, append(seg.records, r.records...), seg.count+r.count
	if last := len(seg.batchRows) - 1; last >= 0 && seg.batchRows[last].batch == r.batch {
		seg.batchRows[last].count += r.count
		seg.batchRows[last].uncounted += r.uncounted
	} else {
		seg.batchRows = append(seg.batchRows, r.batchRows)
	}
}

// each visits the rows in order. The record is reused between calls.
func (seg *segment) each(visit func(b *batch, record *journal.Record, offset int)) {
	var record journal.Record
	packed, offset := seg.records, 0
	for _, run := range seg.batchRows {
		for range run.count {
			packed = packed[record.Read(packed):]
			visit(run.batch, &record, offset)
			offset++
		}
	}
}

// split removes up to maxRows rows and about maxBytes from the front. It takes
// at least one row and leaves at least one.
func (seg *segment) split(maxRows, maxBytes int) segment {
	front := segment{table: seg.table, since: seg.since}
	var record journal.Record
	for front.count == 0 || front.count < min(maxRows, seg.count-1) && front.sentBytes() < maxBytes {
		end := len(front.records)
		front.records, front.count = seg.records[:end+record.Read(seg.records[end:])], front.count+1
		from := &seg.batchRows[0]
		if len(front.batchRows) == 0 || front.batchRows[len(front.batchRows)-1].batch != from.batch {
			front.batchRows = append(front.batchRows, batchRows{batch: from.batch})
		}
		front.batchRows[len(front.batchRows)-1].include(&record)
		if from.exclude(&record); from.count == 0 {
			*from, seg.batchRows = batchRows{}, seg.batchRows[1:]
		}
	}
	seg.records, seg.count = seg.records[len(front.records):], seg.count-front.count
	if seg.numbers != nil {
		front.numbers, seg.numbers = seg.numbers[:front.count], seg.numbers[front.count:]
	}
	return front
}

func (seg *segment) detailed() bool {
	return slices.ContainsFunc(seg.batchRows, func(run batchRows) bool { return run.batch.detailed })
}
