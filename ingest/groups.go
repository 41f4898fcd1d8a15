package ingest

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	defaultPage = 100
	maxPage     = 10000
)

func (s *Server) listGroups(r *request) error {
	q := r.query("stalled", "limit", "after", "table")
	limit, stalled := q.limit(defaultPage, maxPage), q.flag("stalled")
	from, err := base64.RawURLEncoding.DecodeString(q.text("after"))
	if err != nil {
		q.refuse("after", `the "next" of the page before`)
	}
	current, err := s.streamOfTable(r, q)
	if err != nil {
		return err
	}
	groups, err := s.config.Partitions.Groups(context.Background(), current, partition.GroupQuery{From: from, Limit: limit + 1, Stalled: stalled})
	if err != nil {
		return err
	}
	page := api.Groups{Groups: append([]stream.GroupState{}, groups[:min(limit, len(groups))]...)}
	if len(groups) > limit {
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(groups[limit].Group))
	}
	return r.JSON(page)
}

func (s *Server) advanceGroup(r *request) error { return s.adjustGroup(r, false) }

func (s *Server) resetGroup(r *request) error { return s.adjustGroup(r, true) }

func (s *Server) adjustGroup(r *request, reset bool) error {
	var change api.GroupChange
	if err := readJSON(s, r, &change); err != nil {
		return err
	}
	current, err := s.streamOfTable(r, r.query("table"))
	if err != nil {
		return err
	}
	definition := current.Definition
	adjust := journal.Adjust{Group: change.Group, To: change.To, Reset: reset, Counter: change.Counter || definition.EnforceOrder == nil}
	switch {
	case !definition.Grouped():
		return api.NewProblem(http.StatusConflict, "the stream has neither enforce_order nor sequence, so it has no groups")
	case (definition.Group() == "") != (change.Group == ""):
		return api.NewProblem(http.StatusBadRequest, `"group" must name a group, and be left out only if the whole stream is one`)
	case adjust.Counter && adjust.To != nil && *adjust.To > stream.MaxSequence:
		return api.NewProblem(http.StatusBadRequest, "a counter can be raised to 2^62 at most")
	}
	group, err := s.findGroup(current, change.Group)
	if err != nil {
		return err
	}
	if adjust.To == nil && !reset && !adjust.Counter {
		// Chosen here, so that the call does the same if it has to be repeated.
		adjust.To = advanceTarget(definition, &group)
	}
	if !reset && !adjust.Counter && adjust.To != nil && group.Expected != nil && *adjust.To < *group.Expected {
		return api.Problemf(http.StatusConflict, "the group already expects %d; only a reset takes it back", *group.Expected)
	}
	if group, err = s.config.Partitions.Adjust(context.Background(), current, group.Partition, adjust); err != nil {
		return err
	}
	return r.JSON(group)
}

func (s *Server) forgetCounters(r *request) error {
	var choice api.CounterChoice
	if err := readJSON(s, r, &choice); err != nil {
		return err
	}
	current, err := s.streamOfTable(r, r.query("table"))
	switch {
	case err != nil:
		return err
	case current.Definition.Sequence == nil || current.Definition.Group() == "":
		return api.NewProblem(http.StatusConflict, "the stream has no sequence.group, so it has no counters to forget")
	case (choice.Group == "") == (choice.Idle == nil):
		return api.NewProblem(http.StatusBadRequest, `give either "group", or "idle" for all counters that have been unused that long, such as "24h"`)
	}
	if err := s.requireVersion(2, "forgetting counters"); err != nil {
		return err
	}
	forgotten, err := s.config.Partitions.ForgetCounters(context.Background(), current, journal.Forget{Group: choice.Group, Idle: (*time.Duration)(choice.Idle)})
	if err != nil {
		return err
	}
	return r.JSON(api.Forgotten{Forgotten: forgotten})
}

// findGroup also places a group that does not exist yet, whose counter can be raised.
func (s *Server) findGroup(current *catalog.Stream, name string) (stream.GroupState, error) {
	groups, err := s.config.Partitions.Groups(context.Background(), current, partition.GroupQuery{From: []byte(name), Limit: 1})
	if err != nil {
		return stream.GroupState{}, err
	}
	if len(groups) > 0 && groups[0].Group == name {
		return groups[0], nil
	}
	at, known := intake.GroupPartition(current.Definition, []byte(name), s.config.Partitions.Count())
	if !known {
		return stream.GroupState{}, fmt.Errorf("%w: %q, and with routing.key only a group's first record can place it", journal.ErrNoGroup, name)
	}
	return stream.GroupState{Group: name, Partition: at}, nil
}
