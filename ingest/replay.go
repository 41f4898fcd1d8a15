package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/sink"
)

const replayPage = 1000

func (s *Server) replayDeadLetters(r *request) error {
	q := r.query(append([]string{"operation", "overwrite", "dry_run"}, letterFilters...)...)
	filter := letterFilter(r, q)
	replay := intake.Replay{Stream: filter.Stream, Operation: q.operation(), Overwrite: q.flag("overwrite"), DryRun: q.flag("dry_run")}
	var choice api.DeadLetterChoice
	if err := readJSON(s, r, &choice); err != nil {
		return err
	}
	if err := checkCorrection(&choice); err != nil {
		return err
	}
	replay.Corrected = choice.Record
	current, err := s.latestStream(r, q)
	if err != nil {
		return err
	}
	if err := s.requireVersion(2, "a replay"); err != nil {
		return err
	}
	filter.Code, filter.Batch = cmp.Or(choice.Code, filter.Code), cmp.Or(choice.Batch, filter.Batch)
	if choice.IDs != nil {
		filter.IDs = choice.IDs
	}
	s.settleLetters(filter.Stream)
	ctx, cancel := context.WithTimeout(s.running, bulkLimit)
	defer cancel()
	result, err := s.replay(ctx, current, filter, replay)
	if err != nil {
		return err
	}
	return r.JSON(result)
}

// requireVersion refuses what the nodes of an earlier format version could not follow.
func (s *Server) requireVersion(version int, what string) error {
	ctx, cancel := held()
	defer cancel()
	if err := s.config.Cluster.RequireVersion(ctx, version); err != nil {
		return fmt.Errorf("format version %d is needed for %s, but %w", version, what, err)
	}
	return nil
}

func (s *Server) replay(ctx context.Context, current *catalog.Stream, filter sink.DeadLetterFilter, replay intake.Replay) (total api.Replayed, err error) {
	total.Errors, total.DryRun = []api.RecordError{}, replay.DryRun
	// A record that Kudu rejects again becomes a new dead letter, which must not come round.
	own := map[string]bool{}
	for limit, taken, more := filter.Limit, 0, true; more && (limit == 0 || taken < limit); {
		filter.Limit = replayPage
		if limit > 0 {
			filter.Limit = min(replayPage, limit-taken)
		}
		if replay.Histories, err = s.histories(ctx, current); err != nil {
			return total, err
		}
		listing, cancel := context.WithTimeout(ctx, kuduPatience)
		replay.Letters, filter.After, err = s.config.Writer.DeadLetters(listing, filter)
		if cancel(); err != nil {
			return total, err
		}
		replay.Letters = slices.DeleteFunc(replay.Letters, func(letter sink.DeadLetter) bool { return own[letter.Batch] })
		if more, taken = filter.After != "", taken+len(replay.Letters); len(replay.Letters) == 0 {
			continue
		}
		page, err := s.replayLetters(ctx, &replay)
		if err != nil {
			return total, err
		}
		own[page.Batch] = true
		total.Replayed, total.Superseded = total.Replayed+page.Replayed.Replayed, total.Superseded+page.Superseded
		total.Add(page.Counts)
		if total.Errors = append(total.Errors, page.Errors...); replay.DryRun {
			total.Errors = total.Errors[:min(len(total.Errors), dryRunErrors)]
		}
	}
	return total, nil
}

// replayLetters deletes a letter only after its record is safe in the log.
func (s *Server) replayLetters(ctx context.Context, replay *intake.Replay) (intake.Replayed, error) {
	claim := s.memory.Claim()
	defer claim.Release()
	page, err := s.intake.Replay(ctx, replay, claim)
	if err != nil || replay.DryRun {
		return page, err
	}
	tidying, cancel := held()
	defer cancel()
	if len(page.Logged) > 0 {
		if _, err := s.deleteLetters(tidying, sink.DeadLetterFilter{Stream: replay.Stream, IDs: page.Logged}); err != nil {
			return page, err
		}
	}
	return page, s.config.Writer.ReviseReasons(tidying, replay.Stream, page.Reasons)
}
