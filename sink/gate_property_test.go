package sink

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/flowmix"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	simulatedGroups = 6
	simulatedOrders = 8
	// horizon lies before any receipt expires, which would wake a forgotten partition.
	horizon  = 100 * time.Hour
	maxSteps = 100_000
)

func TestNoMixOfGateOrderAndFlushModeDeadlocks(t *testing.T) {
	mixes := flowmix.All(simulatedOrders - 1)
	for seed := range 4 * len(mixes) {
		s := &simulation{
			t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), seed: seed, last: map[byte]int{},
			tight: seed/len(mixes)%2 == 1, disturbed: seed/len(mixes) >= 2,
		}
		s.prepare(mixes[seed%len(mixes)])
		s.run()
	}
}

type addressedPart struct {
	to   *simulatedOwner
	part *journal.Part
}

// simulation is one node's partitions, their producers and Kudu, in a random interleaving.
type simulation struct {
	t          *testing.T
	seed       int
	random     *rand.Rand
	definition *stream.Definition
	tight      bool // the queue and the waiting room fill up
	disturbed  bool // by pauses, rejected rows, new owners and changes of the gate
	resumes    uint64

	gates           Gates
	owners          [3]*simulatedOwner
	clock           time.Duration
	unsent, refused []addressedPart
	last            map[byte]int // each group's last written order, plus one
}

func (s *simulation) require(holds bool, format string, args ...any) {
	if !holds {
		s.t.Helper()
		s.t.Fatalf("seed %d, %+v: %s", s.seed, s.definition, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) prepare(mix string) {
	s.definition = definitionWith(s.t, mix, `"dedupe_window": "1000h"`, `"on_error": "pause"`)
	s.definition.Flush.BatchSize = []int{1, 3, 1000}[s.random.IntN(3)]
	if s.tight {
		s.definition.MaxQueueBytes = 1 << 10
	}
	for i := range s.owners {
		o := &simulatedOwner{node: s}
		s.owners[i] = o
		o.takeOver()
		o.configure(s.definition, false, 0)
		o.step()
		o.step()
	}
	for request, positions := range slices.Collect(slices.Chunk(s.random.Perm(simulatedGroups*simulatedOrders), 1+s.random.IntN(9))) {
		parts := map[*simulatedOwner]*journal.Part{}
		for index, position := range positions {
			group, order := position%simulatedGroups, position/simulatedGroups
			to := s.owners[group%len(s.owners)]
			if parts[to] == nil {
				parts[to] = &journal.Part{Generation: 1, Batch: strconv.Itoa(request)}
				s.unsent = append(s.unsent, addressedPart{to, parts[to]})
			}
			record := journal.Record{
				Flags: journal.HasGroup | journal.HasOrder | journal.HasInitial | journal.HasMaximum,
				Index: index, Group: []byte{byte(group)}, Order: int64(order), Maximum: simulatedOrders - 1,
				Payload: append([]byte{byte(request), byte(group), byte(order)}, make([]byte, 60)...),
			}
			parts[to].Records = record.Append(parts[to].Records)
			parts[to].Total++
		}
	}
}

func (s *simulation) run() {
	for steps := 0; len(s.unsent) > 0; steps++ {
		s.require(steps < maxSteps, "the producers never finish")
		switch roll := s.random.IntN(20); {
		case roll < 3:
			s.unsent[0].to.submit(journal.Command{Append: s.unsent[0].part})
			s.unsent = s.unsent[1:]
		case roll == 3:
			s.clock += time.Duration(s.random.IntN(100)) * time.Millisecond
		case roll == 4 && s.disturbed:
			s.disturb()
		default:
			s.step()
		}
	}
	if s.disturbed {
		s.resumes++
		s.definition.OnError = stream.Continue
		for _, o := range s.owners {
			o.configure(s.definition, false, s.resumes)
		}
	}
	s.deliverRefused()
	for s.passTime() {
	}
	if s.definition.Flush.Mode == stream.ManualFlush {
		for _, o := range s.owners {
			o.submit(journal.Command{Force: true})
		}
		s.settle()
	}
	s.checkEnd()
}

// deliverRefused retries as producers do. Time passes only when nothing else helps.
func (s *simulation) deliverRefused() {
	for s.settle(); len(s.refused) > 0; {
		again := s.refused
		s.refused = nil
		for _, refused := range again {
			refused.to.submit(journal.Command{Append: refused.part})
		}
		s.settle()
		s.require(len(s.refused) < len(again) || s.passTime(), "%d parts are refused for good", len(again))
	}
}

func (s *simulation) disturb() {
	o := s.owners[s.random.IntN(len(s.owners))]
	changed := *s.definition
	switch s.random.IntN(4) {
	case 0:
		if o.proposed == nil {
			o.takeOver()
		}
	case 1:
		o.submit(journal.Command{Force: true})
	case 2:
		changed.Concurrency = []string{stream.Unbounded, stream.SingleRequestPerNode, stream.SingleBatchPerNode}[s.random.IntN(3)]
		changed.ConcurrentTasks = s.random.IntN(3)
		o.configure(&changed, false, s.resumes)
	default:
		s.resumes++
		o.configure(&changed, s.random.IntN(2) == 0, s.resumes)
	}
}

// step does one thing that can happen without time passing, if there is one.
func (s *simulation) step() bool {
	var possible []func()
	for _, o := range s.owners {
		if o.runnable() {
			possible = append(possible, o.step)
		}
		if o.writing != nil {
			possible = append(possible, func() { s.finishWriting(o) })
		}
	}
	if len(possible) > 0 {
		possible[s.random.IntN(len(possible))]()
	}
	return len(possible) > 0
}

func (s *simulation) settle() {
	for steps := 0; s.step(); steps++ {
		s.require(steps < maxSteps, "the owners never come to rest")
	}
}

func (s *simulation) passTime() bool {
	next := min(s.owners[0].alarm, s.owners[1].alarm, s.owners[2].alarm)
	if next > horizon {
		return false
	}
	s.clock = next
	s.settle()
	return true
}

func (s *simulation) startWriting(o *simulatedOwner) {
	_, rows := o.state().OpenFlush()
	if o.writing = slices.Collect(rows); s.disturbed {
		return
	}
	writers := 0
	for _, other := range s.owners {
		writers += min(1, len(other.writing))
	}
	d := s.definition
	s.require(d.ConcurrentTasks == 0 || writers <= d.ConcurrentTasks, "%d flushes at once", writers)
	s.require(d.Concurrency != stream.SingleRequestPerNode || writers == 1, "%d requests at once", writers)
	s.require(d.Outbound == stream.BatchOutput || len(o.writing) <= d.Flush.BatchSize, "a flush of %d rows", len(o.writing))
	wholeGroups := d.Outbound == stream.BatchOutput && d.EnforceOrder != nil
	s.require(!wholeGroups || s.tight || len(o.writing)%simulatedOrders == 0, "a group is split: %d rows", len(o.writing))
	for _, row := range o.writing {
		request, group, order := row.Data[0], row.Data[1], int(row.Data[2])
		s.require(d.Concurrency != stream.SingleRequestPerNode || wholeGroups || request == o.writing[0].Data[0], "two requests in a flush")
		s.require(d.EnforceOrder == nil || order >= s.last[group], "order %d of group %d comes late", order, group)
		s.last[group] = order + 1
	}
}

func (s *simulation) finishWriting(o *simulatedOwner) {
	o.writing, o.verdicts, o.awake = nil, &journal.Done{Number: o.started}, true
	if s.disturbed && len(s.unsent) > 0 && s.random.IntN(8) == 0 {
		o.verdicts.Failures = []journal.Failure{{Reason: verdict.Reason{Code: verdict.CodeAlreadyPresent}}}
	}
}

func (s *simulation) checkEnd() {
	var load stream.Stats
	for _, o := range s.owners {
		load.Add(o.state().Stats(s.clock))
		s.require(!o.seat.holding && len(o.seat.gate.line) == 0 && o.seat.gate.holders == 0, "the gate is not free")
	}
	const all = simulatedGroups * simulatedOrders
	s.require(load.Totals.Received == all && load.Unfinished() == 0, "stuck with %+v", load)
	// Only a full waiting room may need a timeout to get going again.
	s.require(s.tight || s.disturbed || load.Totals == verdict.Counts{Received: all, Written: all}, "ended with %+v", load.Totals)
}
