package order

import (
	"net/http"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func numbered(key, text string) client.Batch {
	batch := records(text)
	batch.Key, batch.AllResults = key, true
	return batch
}

func numbersOf(answer client.Answer) (numbers []int64) {
	for _, result := range answer.Results {
		if result.Sequence != nil {
			numbers = append(numbers, *result.Sequence)
		}
	}
	return numbers
}

func TestEachGroupCountsForItselfAndARetryGetsTheSameNumbers(t *testing.T) {
	f := shared(t).stream(t, counted)
	first := numbered("first", "A9 B9 A8")
	equal(t, numbersOf(f.post(first, http.StatusOK)), []int64{1, 1, 2})
	f.write("B7 A7")
	equal(t, numbersOf(f.post(first, http.StatusOK)), []int64{1, 1, 2})
	equal(t, f.applied(), "A9#1 A8#2 A7#3 B9#1 B7#2")
}

func TestAStreamWideCounterSkipsNoNumberForAnInvalidRecord(t *testing.T) {
	f := shared(t).stream(t, `"sequence": {"column": "seq", "start": 100}`)
	f.fail(`C1 {"g": "B", "n": "bad"} A1`, verdict.CodeInvalidValue)
	f.write("B1")
	equal(t, spell(f.rows()), "C1#100 A1#101 B1#102")
	equal(t, f.groups(client.GroupFilter{}).Groups, []stream.GroupState{{NextSequence: new(int64(103))}})
}

func TestNumbersFollowTheEnforcedOrder(t *testing.T) {
	f := shared(t).stream(t, counted, ordered(`"initial": 11`))
	early := f.leave("A13 A12")
	f.write("A11")
	f.final(early)
	equal(t, f.applied(), "A11#1 A12#2 A13#3")
}

func TestASequenceCanBeAKeyAndPartitionColumn(t *testing.T) {
	columns := []kudu.Column{groupKey, {Name: "seq", Type: kudu.Int64, Key: true}, orderColumn}
	t.Run("hash", func(t *testing.T) {
		f := shared(t).streamOn(t, kudu.TableSpec{Columns: columns, Hash: []kudu.HashRule{{Columns: []string{"seq"}, Buckets: 3}}}, counted)
		f.write("A5 A5 B5 A4 A3 A2")
		equal(t, f.applied(), "A5#1 A5#2 A4#3 A3#4 A2#5 B5#1")
	})
	t.Run("range", func(t *testing.T) {
		f := shared(t).streamOn(t, kudu.TableSpec{Columns: columns, RangeColumns: []string{"seq"}, Ranges: []kudu.Range{span(1, 2), span(3, 9)}}, counted)
		f.fail("A7 A8 A9", verdict.CodeNoTablet)
		equal(t, f.applied(), "A7#1 A9#3")
		equal(t, *f.deadLetters(1)[0].Sequence, 2)
		f.addRange(2, 3)
		must(f.gateway.ReplayDeadLetters(t.Context(), f.name, client.DeadLetterFilter{}, false))(t)
		f.write("A6")
		equal(t, f.applied(), "A7#1 A8#2 A9#3 A6#4")
	})
}

func TestANumberThatOutgrowsItsColumnIsADeadLetter(t *testing.T) {
	table := kudu.TableSpec{Columns: []kudu.Column{groupKey, orderKey, {Name: "seq", Type: kudu.Int8}}}
	f := shared(t).streamOn(t, table, `"sequence": {"column": "seq", "start": 127}`)
	f.fail("A1 A2", verdict.CodeInvalidValue)
	equal(t, f.applied(), "A1#127")
}

func TestAProducerCannotSetTheSequenceColumn(t *testing.T) {
	f := shared(t).stream(t, counted)
	f.fail(`{"g": "A", "n": 1, "seq": 50} A2`, verdict.CodeInvalidValue)
	equal(t, f.applied(), "A2#1")
}
