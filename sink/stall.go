package sink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/health"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	firstBackoff   = 10 * time.Millisecond
	longestBackoff = 500 * time.Millisecond
	// Shorter trouble, such as a column that was just renamed, is not worth showing.
	stallAfter = 500 * time.Millisecond
)

// stall paces the retries of one flush and tells its owner why they are needed.
type stall struct {
	owner  Owner
	crowd  *crowd // it is among them once it has a reason
	logger *slog.Logger
	table  string
	prefix string // of every reason
	id     FlushID
	start  time.Time
	delay  time.Duration
	reason string
	logged time.Time
}

func (w *Writer) newStall(table string, id FlushID, owner Owner) *stall {
	s := &stall{owner: owner, crowd: &w.stalled, logger: w.config.Logger, table: table, id: id, start: time.Now(), delay: firstBackoff}
	if table == w.config.DeadLetterTable { // which no stream can write
		s.prefix = health.LettersStall
	}
	return s
}

// backOff waits before the next try. It fails only when ctx ends.
func (s *stall) backOff(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if time.Since(s.start) >= stallAfter {
		s.show(s.explain(cause))
	}
	crowded, woken := s.crowdPause()
	pause := max(s.delay, crowded)
	s.delay = min(2*s.delay, longestBackoff)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause/2 + rand.N(pause/2)):
	case <-woken:
	}
	return nil
}

func (s *stall) crowdPause() (time.Duration, <-chan struct{}) {
	if s.reason == "" {
		return 0, nil
	}
	return s.crowd.pause()
}

// connectTimeout grows as rounds fail, for the sake of slow links. The client keeps asking the master meanwhile, so
// in a crowd only one round in eight is that patient.
func (s *stall) connectTimeout(failedRounds int) time.Duration {
	switch crowded, _ := s.crowdPause(); {
	case crowded == 0:
		return connectTimeout << min(failedRounds, 3)
	case failedRounds%8 == 7:
		return connectTimeout << min(failedRounds/8, 3)
	}
	return connectTimeout / 4
}

func (s *stall) show(reason string) {
	if reason = s.prefix + reason; reason == s.reason {
		return
	}
	if s.reason == "" {
		s.crowd.join()
	}
	s.reason = reason
	s.owner.Stalled(reason)
	if time.Since(s.logged) >= 10*time.Second {
		s.logged = time.Now()
		s.logger.Warn("flush stalled", "table", s.table, "partition", s.id.Partition, "reason", reason)
	}
}

func (s *stall) end(ctx context.Context) {
	if s.reason != "" {
		s.crowd.leave(ctx.Err() == nil)
		s.owner.Stalled("")
		s.logger.Info("stall ended", "table", s.table, "partition", s.id.Partition, "after", time.Since(s.start))
	}
}

// explained is a cause whose text is already a reason to show.
type explained struct{ error }

func (e explained) Unwrap() error { return e.error }

func (s *stall) explain(cause error) string {
	var ready explained
	switch {
	case errors.As(cause, &ready):
		return plainWords.Replace(ready.Error())
	case errors.Is(cause, kudu.ErrTableNotFound):
		return fmt.Sprintf("table %q does not exist: its records stay queued until it is made again, or the stream is given its new name", s.table)
	case errors.Is(cause, kudu.ErrSchemaMismatch):
		return fmt.Sprintf("Kudu refuses the rows for table %q, which may be in the middle of a change: %v", s.table, cause)
	default:
		return fmt.Sprintf("Kudu is not taking writes for table %q: %s", s.table, plainWords.Replace(cause.Error()))
	}
}

// plainWords rewords the ends of our own time limits, which would read as if someone had cancelled the write.
var plainWords = strings.NewReplacer(
	" ("+context.Canceled.Error()+")", "", " ("+context.DeadlineExceeded.Error()+")", "",
	context.Canceled.Error(), "no answer", context.DeadlineExceeded.Error(), "no answer",
	"kudu: unavailable: ", "",
)
