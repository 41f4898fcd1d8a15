package sink

import (
	"fmt"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// Everything in this file is frozen. A node that takes over a flush must send the same rows under the same ids
// as the node before it, whichever versions they run.

// An idSpace keeps a stream's rows and its dead letters from sharing request ids.
type idSpace string

const (
	rowIDs    idSpace = "rows"
	letterIDs idSpace = "dead"
	noIDs     idSpace = "" // sends no ids
)

// A slice is the run of a flush's rows that goes out together, as one request per tablet.
// Nearly every flush is a single slice.
type slice struct{ number, start, end int }

func requestID(flush FlushID, ids idSpace, sliceNumber int, tablet string) kudu.RequestID {
	if ids == noIDs || requestIDsOff() {
		return kudu.RequestID{}
	}
	return kudu.RequestID{
		Client:   fmt.Sprintf("gw1-%x-%d-%x-%s%d-%s", flush.Writer, flush.Partition, flush.Incarnation, ids, sliceNumber, tablet),
		Sequence: int64(flush.Number),
	}
}

// newBatcher fixes the order of a request's rows. Kudu names a failed row by its place, also in an answer from memory.
func newBatcher(flush *Flush, table *kudu.Table) *kudu.Batcher {
	if flush.Sorted {
		return table.NewSortingBatcher()
	}
	return table.NewBatcher()
}

// splitByWidth keeps requests under Kudu's 50 MiB. On the wire a cell takes up to 16 bytes besides its text,
// so a flush of very many empty strings is far larger there than in the log.
func splitByWidth(flush *Flush) []slice {
	const fixedBytesPerSlice, fixedBytesPerCell = 16 << 20, 17
	size := max(1, fixedBytesPerSlice/(fixedBytesPerCell*len(flush.Schema.Columns())))
	var list []slice
	for start := 0; start < len(flush.Rows); start += size {
		list = append(list, slice{len(list), start, min(start+size, len(flush.Rows))})
	}
	return list
}

// splitByBytes is for dead letters, which come in any size.
func splitByBytes(rows []Row) []slice {
	const bytesPerSlice, fixedBytesPerRow = 8 << 20, 256
	var list []slice
	start, size := 0, 0
	for i, row := range rows {
		size += len(row.Data) + fixedBytesPerRow
		if size >= bytesPerSlice || i == len(rows)-1 {
			list = append(list, slice{len(list), start, i + 1})
			start, size = i+1, 0
		}
	}
	return list
}

// maxRowBytes is more than Kudu's 300 columns of 64 KiB can hold, and leaves room in a request for the rest.
const maxRowBytes = 20 << 20
