package ordering

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

var testTopic = journal.TopicPartition{Topic: "t", Partition: 3}

func turnOf(number int) journal.Turn {
	return journal.Turn{Stream: streamName, Incarnation: 1, TopicPartition: testTopic, Number: uint64(number)}
}

func originOf(o options) *journal.Origin {
	origin := &journal.Origin{
		Turn: turnOf(o.number("turn", 0)), To: journal.Position{Offset: int64(o.number("to", 0))},
		From: journal.Progress{Seek: uint64(o.number("seek", 1)), Position: journal.Position{Offset: int64(o.number("from", 0))}, Stop: o["stop"]},
	}
	var before int64
	for _, text := range o.list("at") {
		offset, _ := strconv.ParseInt(text, 10, 64)
		origin.Slots, before = journal.Slot{Offset: offset}.Append(origin.Slots, before), offset
	}
	return origin
}

func (p *player) bookmark(verb string, o options) {
	switch p.version = 4; verb {
	case "turn":
		p.apply(journal.Command{Move: &journal.Move{Turn: turnOf(o.number("n", 0))}})
	case "progress":
		origin := originOf(o)
		p.apply(journal.Command{Move: &journal.Move{Turn: origin.Turn, Progress: &origin.From}})
	default:
		resume := journal.ResumeFrom([]journal.Bookmark{p.stream().bookmarks.get(testTopic)})
		if p.say("%s", strings.TrimSpace(fmt.Sprint("from ", resume.Offset, " ", resume.Stop))); len(resume.Taken) > 0 {
			p.say("without")
		}
		for _, slot := range slices.SortedFunc(maps.Keys(resume.Taken), func(a, b journal.Slot) int { return cmp.Compare(a.Offset, b.Offset) }) {
			p.say("%d", slot.Offset)
		}
	}
}

func TestAVersion4SnapshotOpensWhole(t *testing.T) {
	p := play(t, "stream\nturn n=7\nsend A2 A5 turn=7 from=2 to=9 at=2,5 -> [A2 A5]\nprogress turn=7 from=3 stop=lost")
	stored := golden(t, "testdata/v4/snapshot.bin", snapshotOf(p.m))
	if p.m = restored(t, stored); !bytes.Equal(snapshotOf(p.m), stored) {
		t.Error("the format has changed without a new version")
	}
	p.play([]string{"bookmark -> from 3 lost without 2 5", "send A2 A5 turn=7 from=2 to=9 at=2,5 -> repeat"})
}

// kafkaTrial is some partitions, with a parent and two children on each, and a network that loses, repeats and delays.
type kafkaTrial struct {
	t        *testing.T
	random   *rand.Rand
	machines []*Machine
	late     []func()
	healthy  bool
	records  []int // of each message; 0 once it is compacted away
	written  map[string]int
	batches  int
}

var trialStreams = []string{streamName, streamName + "/a", streamName + "/b"}

func (r *kafkaTrial) apply(at int, command journal.Command) journal.Outcome {
	if r.random.IntN(10) == 0 {
		r.machines[at] = restart(r.t, r.machines[at])
	}
	m := r.machines[at]
	commands := []journal.Command{command, {Stream: command.Stream, Cut: &journal.Cut{MaxRows: 1000}}}
	outcome := apply(r.t, m, (&journal.Entry{Version: 4, Commands: commands}).Encode())[0]
	if s := m.Stream(command.Stream); s.Backlog().OpenFlush != 0 {
		flush, rows := s.OpenFlush()
		for row := range rows {
			r.written[string(row.Data)]++
		}
		apply(r.t, m, (&journal.Entry{Version: 4, Commands: []journal.Command{{Stream: s.name, Done: &journal.Done{Number: flush.Number}}}}).Encode())
	}
	return outcome
}

// call reports whether the caller has heard of a success.
func (r *kafkaTrial) call(at int, command journal.Command) (outcome journal.Outcome, done bool) {
	if !r.healthy && r.random.IntN(4) == 0 {
		r.late = append(r.late, func() { r.apply(at, command) })
	}
	if !r.healthy && r.random.IntN(15) == 0 {
		return outcome, false
	}
	outcome = r.apply(at, command)
	return outcome, outcome.Err == nil && (r.healthy || r.random.IntN(15) > 0)
}

// trialReader keeps to the rules in bookmarks.go. Each step is one call, so that readers interleave.
type trialReader struct {
	turn      int
	bookmarks []journal.Bookmark
	resume    *journal.Resume
	unsent    []func() bool
	to        journal.Position
}

func (r *kafkaTrial) step(reader *trialReader) {
	done := true
	switch {
	case reader.resume == nil:
		var outcome journal.Outcome
		outcome, done = r.call(len(reader.bookmarks), journal.Command{Stream: streamName, Move: &journal.Move{Turn: turnOf(reader.turn)}})
		if outcome.Bookmark != nil {
			reader.turn, reader.bookmarks = max(reader.turn, int(outcome.Bookmark.Turn)), append(reader.bookmarks, *outcome.Bookmark)
		}
		if len(reader.bookmarks) == len(r.machines) {
			reader.resume = new(journal.ResumeFrom(reader.bookmarks))
			reader.resume.Seek, reader.to = 1, reader.resume.Position
		}
	case len(reader.unsent) > 0:
		done, reader.unsent = reader.unsent[0](), reader.unsent[1:]
	case r.random.IntN(4) == 0:
		reader.resume.Pass(reader.to)
		move := &journal.Move{Turn: turnOf(reader.turn), Progress: new(reader.resume.Progress)}
		_, done = r.call(r.random.IntN(len(r.machines)), journal.Command{Stream: streamName, Move: move})
	default:
		reader.resume.Pass(reader.to)
		r.split(reader)
	}
	if !done {
		*reader = trialReader{turn: reader.turn + 1}
	}
}

// split routes each record anew, as any change of settings might.
func (r *kafkaTrial) split(reader *trialReader) {
	from := reader.resume.Progress
	reader.to.Offset = min(from.Offset+1+r.random.Int64N(8), int64(len(r.records)))
	parts := make([]journal.Part, len(r.machines)*len(trialStreams))
	before := make([]int64, len(parts))
	for offset := from.Offset; offset < reader.to.Offset; offset++ {
		for number := range r.records[offset] {
			slot, at := journal.Slot{Offset: offset, Number: number}, r.random.IntN(len(parts))
			if reader.resume.Taken[slot] {
				continue
			}
			part := &parts[at]
			part.Origin = cmp.Or(part.Origin, &journal.Origin{Turn: turnOf(reader.turn), From: from, To: reader.to})
			part.Records = (&journal.Record{Payload: fmt.Append(nil, slot)}).Append(part.Records)
			part.Origin.Slots, before[at] = slot.Append(part.Origin.Slots, before[at]), offset
		}
	}
	for _, at := range r.random.Perm(len(parts)) {
		if part := parts[at]; part.Origin != nil {
			reader.unsent = append(reader.unsent, func() bool {
				_, done := r.call(at%len(r.machines), journal.Command{Stream: trialStreams[at/len(r.machines)], Append: r.renamed(part)})
				return done
			})
		}
	}
}

func (r *kafkaTrial) renamed(part journal.Part) *journal.Part {
	r.batches++
	part.Generation, part.Batch = 1, strconv.Itoa(r.batches)
	return &part
}

func TestEachRecordOfKafkaIsTakenOnceWhateverFailsAndHoweverItIsRouted(t *testing.T) {
	settings := settingsFor(t, `{"table": "t"}`, 1<<20)
	for seed := range uint64(60) {
		r := &kafkaTrial{t: t, random: rand.New(rand.NewPCG(seed, 4)), written: map[string]int{}}
		for at := range 1 + r.random.IntN(3) {
			r.machines = append(r.machines, newMachine())
			for _, name := range trialStreams {
				r.apply(at, journal.Command{Stream: name, Configure: settings})
			}
		}
		for range 120 {
			r.records = append(r.records, pick(r.random, 1, 1, 1, 3))
		}
		readers := []*trialReader{{turn: 1}, {turn: 1}}
		for range 300 {
			switch choice := r.random.IntN(40); {
			case choice == 0:
				r.records[r.random.IntN(len(r.records))] = 0
			case choice < 4:
				readers[0], readers[1] = readers[1], readers[0]
			case choice < 10 && len(r.late) > 0:
				r.late[r.random.IntN(len(r.late))]()
			default:
				r.step(readers[0])
			}
		}
		r.healthy = true
		for last := readers[0]; last.resume == nil || last.resume.Offset < int64(len(r.records)); {
			r.step(last)
		}
		for _, late := range r.late {
			late()
		}
		for offset, count := range r.records {
			for number := range 3 {
				if times := r.written[fmt.Sprint(journal.Slot{Offset: int64(offset), Number: number})]; times > 1 || times == 0 && number < count {
					t.Fatalf("seed %d: record %d at offset %d was written %d times", seed, number, offset, times)
				}
			}
		}
	}
}
