package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// quietFailures is how many in a row are not shown. A change of settings or of owner causes one or two.
const quietFailures = 3

// view is what the status shows of one Kafka partition.
type view struct {
	turn   journal.Turn
	placed bool // offset is known
	offset int64
	state  string
	cause  string

	end    int64
	endErr error
}

// viewOf needs s.mu.
func (s *source) viewOf(name journal.TopicPartition) *view {
	if s.views[name] == nil {
		s.views[name] = &view{state: api.KafkaReading, end: -1}
	}
	return s.views[name]
}

func (s *source) noteEnd(name journal.TopicPartition, end int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.viewOf(name)
	v.end, v.endErr = end, nil
}

func (s *source) noteEnds(l *listing, ends offsets) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range l.partitions {
		v := s.viewOf(name)
		end, err := ends.of(name)
		if v.endErr = err; err == nil {
			v.end = end
		}
	}
}

// show takes the error of the reader's last step.
func (r *reader) show(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.viewOf(r.turn.TopicPartition)
	if r.state != unplaced {
		v.turn, v.placed, v.offset = r.turn, true, r.at.Offset
	}
	switch {
	case r.state == stopped:
		v.state, v.cause = api.KafkaStopped, r.at.Stop
	case errors.Is(err, journal.ErrFull), errors.Is(err, budget.ErrBusy):
		v.state, v.cause = api.KafkaHeldBack, err.Error()
	case err != nil && r.failures > quietFailures:
		if v.state != api.KafkaWaiting {
			r.logger.Warn("a Kafka partition is held up", "topic", r.turn.Topic, "kafka_partition", r.turn.Partition, "error", err)
		}
		v.state, v.cause = api.KafkaWaiting, err.Error()
	case r.failures == 0 || v.state == api.KafkaStopped || r.state == reading && v.offset >= v.end:
		v.state, v.cause = api.KafkaReading, ""
	}
}

func (s *source) report(home int) partition.KafkaReport {
	report, turns := s.describe(home)
	// After a seek the offset is wrong until the reader has its new turn.
	report.Complete = report.Complete && !slices.ContainsFunc(turns, func(turn journal.Turn) bool { return s.Partitions.IsOvertaken(home, turn) })
	return report
}

func (s *source) describe(home int) (report partition.KafkaReport, turns []journal.Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := cmp.Or(s.listing, new(listing))
	if fault := cmp.Or(s.fault, l.fault); fault != nil {
		report.Error = fault.Error()
	}
	report.Complete = s.listing != nil && s.fault == nil && l.missing
	for _, name := range l.partitions {
		if s.homeOf(name) != home {
			continue
		}
		v := s.viewOf(name)
		p := api.KafkaPartition{
			Topic: name.Topic, Partition: int32(name.Partition), Node: s.Node, State: v.state, Error: v.cause, Offset: v.offset, End: max(v.end, 0),
		}
		if v.endErr != nil && v.state == api.KafkaReading {
			p.State, p.Error = api.KafkaWaiting, v.endErr.Error()
		}
		if report.Complete = report.Complete && v.placed && v.end >= 0 && v.endErr == nil; v.placed {
			p.Lag, turns = max(0, v.end-v.offset), append(turns, v.turn)
		}
		report.Partitions = append(report.Partitions, p)
	}
	return report, turns
}

// Status joins the reports of all partitions' owners.
func Status(of *catalog.Stream, reports []map[uint64]partition.KafkaReport) *api.SourceStatus {
	settings := of.Definition.Kafka()
	status, complete, lag := &api.SourceStatus{ConsumerGroup: settings.Group(of.Name)}, true, int64(0)
	for _, byStream := range reports {
		report := byStream[of.Incarnation]
		complete, status.Error = complete && report.Complete, cmp.Or(status.Error, report.Error)
		status.Partitions = append(status.Partitions, report.Partitions...)
	}
	slices.SortFunc(status.Partitions, func(a, b api.KafkaPartition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	for _, p := range status.Partitions {
		switch lag += p.Lag; {
		case status.Error != "":
		case p.State == api.KafkaStopped:
			status.Error = fmt.Sprintf("partition %d of topic %q is stopped: %s; say where to go on with `gateway stream seek`", p.Partition, p.Topic, p.Error)
		case p.State == api.KafkaWaiting:
			status.Error = fmt.Sprintf("partition %d of topic %q waits: %s", p.Partition, p.Topic, p.Error)
		}
	}
	if complete {
		status.Lag = &lag
	}
	return status
}
