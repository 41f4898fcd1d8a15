package kudu

import (
	"context"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
	"github.com/kudugateway/kudu-gateway/kudu/internal/rpc"
)

const closeScannersTime = time.Second

// cursor reads one tablet through a scanner on one of its servers.
type cursor struct {
	scan     *scan
	tabletID string
	page     page
	row      *RowBuilder
	key      []byte // of row, in an ordered scan
	finished bool   // no page is left to fetch

	address   string
	scannerID []byte // nil unless a scanner is open
	sequence  uint32
	snapshot  *uint64
	lastKey   []byte // of the last page, in an ordered scan
}

// next moves row to the tablet's next row, if there is one.
func (c *cursor) next(ctx context.Context) (bool, error) {
	for c.page.remaining == 0 {
		if c.finished {
			c.page = page{}
			return false, nil
		}
		if err := c.fetch(ctx); err != nil {
			return false, err
		}
	}
	err := c.page.next(&c.scan.projection, c.row)
	return err == nil, err
}

func (c *cursor) fetch(ctx context.Context) error {
	if c.scannerID == nil {
		return c.open(ctx)
	}
	err := c.scan.table.client.retry(ctx, repeatable, func(ctx context.Context) error {
		err := c.scan.table.tryReplica(ctx, c.address, func(ctx context.Context, r replica) error {
			return c.call(ctx, r, &pb.ScanRequest{ScannerId: c.scannerID, Sequence: new(c.sequence)})
		})
		// A page whose answer was lost cannot be asked for again, and a scanner lives on one server only.
		if f := asFailure(err); f != nil && f.retry != "" && f.retry != retryBusy {
			return f.exhausted(ctx)
		}
		return err
	})
	if err != nil && c.scan.Ordered && ctx.Err() == nil {
		return c.open(ctx)
	}
	return err
}

// open starts a scanner, after the last key and at the same snapshot if there was one before.
func (c *cursor) open(ctx context.Context) error {
	s, t := c.scan, c.scan.table
	request := &pb.NewScan{
		TabletId: &c.tabletID, Columns: s.projection.references, Predicates: s.predicates,
		ReadMode: pb.NewScan_SNAPSHOT.Enum(), Snapshot: c.snapshot, AfterKey: c.lastKey, PropagatedTimestamp: t.client.propagated(),
	}
	if s.Ordered {
		request.Order = pb.NewScan_ORDERED.Enum()
	}
	if s.Limit > 0 {
		request.Limit = new(uint64(s.Limit))
	}
	return t.onLeader(ctx, c.tabletID, repeatable, func(ctx context.Context, r replica) error {
		request.AuthorizationToken = t.token.Load()
		c.address, c.scannerID, c.sequence = r.address, nil, 0
		return c.call(ctx, r, &pb.ScanRequest{NewScan: request})
	})
}

func (c *cursor) call(ctx context.Context, r replica, request *pb.ScanRequest) error {
	request.BatchBytes = new(uint32(c.scan.pageSize))
	var response pb.ScanResponse
	sidecars, err := r.call(ctx, rpc.Call{Method: "Scan", Request: request}, &response)
	if err != nil {
		return harmless(err)
	}
	if c.page, err = newPage(&c.scan.projection, response.GetBlock(), sidecars); err != nil {
		return err
	}
	c.sequence++
	if c.snapshot == nil {
		c.snapshot = response.Snapshot
	}
	if len(response.GetLastKey()) > 0 {
		c.lastKey = response.GetLastKey()
	}
	if c.finished = !response.GetMore(); c.finished {
		c.scannerID = nil
	} else if c.scannerID == nil {
		if c.scannerID = response.GetScannerId(); c.scannerID == nil {
			return fmt.Errorf("kudu: %w: a scan has more rows but no scanner", rpc.ErrMalformed)
		}
	}
	return nil
}

// closeCursors frees the scanners of a scan that stopped early. Any that it misses expire within a minute.
func closeCursors(ctx context.Context, cursors []*cursor) {
	ctx, cancel := context.WithTimeout(ctx, closeScannersTime)
	defer cancel()
	for _, c := range cursors {
		if c.scannerID == nil {
			continue
		}
		request := &pb.ScanRequest{ScannerId: c.scannerID, Sequence: new(c.sequence), BatchBytes: new(uint32(0)), Close: new(true)}
		_ = c.scan.table.tryReplica(ctx, c.address, func(ctx context.Context, r replica) error {
			_, err := r.call(ctx, rpc.Call{Method: "Scan", Request: request}, new(pb.ScanResponse))
			return err
		})
	}
}
