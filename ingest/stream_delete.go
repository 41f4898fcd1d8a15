package ingest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

// deleteStream first has every partition stop accepting, so that no record can
// slip in between the check and the delete.
func (s *Server) deleteStream(r *request) error {
	q := r.query("force")
	force := q.flag("force")
	if q.err != nil {
		return q.err
	}
	ctx, cancel := held()
	defer cancel()
	closing, err := s.config.Catalog.Update(ctx, r.param("stream"), func(record *catalog.Record) { record.Closing = true })
	if err != nil {
		return err
	}
	if !force {
		err = s.checkEmpty(ctx, closing)
	}
	if err == nil {
		err = s.config.Catalog.Delete(ctx, closing)
	}
	if err == nil {
		return r.SendStatus(http.StatusNoContent)
	}
	reopening, cancel := held()
	defer cancel()
	_, reopenErr := s.config.Catalog.Update(reopening, closing.Name, func(record *catalog.Record) { record.Closing = false })
	return cmp.Or(reopenErr, err)
}

// checkEmpty gives dead letters a moment, since they follow a 207 unasked.
func (s *Server) checkEmpty(ctx context.Context, closing *catalog.Stream) error {
	for patience := time.Now().Add(statusPatience); ; time.Sleep(statusPatience / 40) {
		byStream, unreachable := s.config.Partitions.Stats(ctx, closing)
		switch stats := byStream[closing.Name]; {
		case len(unreachable) > 0:
			return fmt.Errorf("partitions %v cannot say whether they hold records: %w", unreachable, raftcluster.ErrUnavailable)
		case stats.Unfinished() == 0:
			return nil
		case stats.Unfinished() > stats.DeadLettersQueued || time.Now().After(patience):
			return api.Problemf(http.StatusConflict,
				"deleting the stream would drop %d queued and %d waiting records and %d unwritten dead letters; flush it first, or add ?force=true",
				stats.Totals.Queued, stats.Totals.Waiting, stats.DeadLettersQueued)
		}
	}
}
