package journal

import (
	"bytes"
	"errors"
	"flag"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

var update = flag.Bool("update", false, "write the golden file, which is only right for a format that was never released")

const goldenFile = "testdata/entry-v1.bin"

var goldenFault = Fault{verdict.Reason{Code: "invalid_value", Column: "price", Message: "not a number"}, "upsert", []byte(`{"price": "x"}`)}

func goldenRecords() []Record {
	fault := NewWriter(nil)
	goldenFault.Layout(fault)
	return []Record{
		{Flags: HasGroup | HasOrder | HasInitial | HasMaximum | HasSequence, Index: 300, Group: []byte("그룹"),
			Order: -1, Initial: math.MinInt64, Maximum: math.MaxInt64, Sequence: 7, Payload: bytes.Repeat([]byte{0xff}, 200)},
		{Flags: Invalid | HasOrder, Index: 301, Order: 5, Payload: fault.Written()},
		{Flags: Dropped, Index: 302, Payload: []byte{}},
		{Flags: Uncounted, Index: 303, Payload: []byte("row")},
	}
}

// goldenEntry sets every field, and no two flags of one command alike throughout.
func goldenEntry() *Entry {
	var packed []byte
	for _, record := range goldenRecords() {
		packed = record.Append(packed)
	}
	table := Table{ID: "id", Schema: []byte("schema"), SequenceColumn: "seq", RowOverhead: 4}
	return &Entry{Version: 1, Clock: time.Hour, WallMicros: 1_700_000_000_000_000, Pressure: Pressure{Crowded: true}, Commands: []Command{
		{Stream: "a", Configure: &Configure{
			Incarnation: math.MaxUint64, Generation: 2, Definition: []byte("{}"), Table: table, QueueBytes: 5, Paused: true, Resumes: 6,
		}},
		{Stream: "b", Configure: &Configure{Definition: []byte("{}"), Table: table, Closing: true}},
		{Stream: "c", Close: true},
		{Stream: "d", Append: &Part{
			Generation: 1, Batch: "b", Digest: "d", Total: 400, Detailed: true, Answered: []string{"x", "y"}, Cursor: 9, Records: packed,
		}},
		{Stream: "e", Append: &Part{WholeRequest: true, Records: []byte{}}},
		{Stream: "f", Append: &Part{Replay: true, Records: []byte{}}},
		{Stream: "g", Force: true},
		{Stream: "h", Cut: &Cut{Letters: true, Writer: 1 << 63, MinRows: 1, MaxRows: 2}},
		{Stream: "i", Cut: &Cut{OneRequest: true}},
		{Stream: "j", Cut: &Cut{WholeUnits: true}},
		{Stream: "k", Done: &Done{Letters: true, Number: 3, Positions: []int{4, 5}, Failures: []Failure{{5, goldenFault.Reason}}}},
		{Stream: "l", Adjust: &Adjust{Group: "g", Reset: true, To: new(int64(-8))}},
		{Stream: "m", Adjust: &Adjust{Counter: true}},
		{Stream: "n", Renew: []string{"z"}},
	}}
}

func TestAVersion1EntryOpensWhole(t *testing.T) {
	if *update {
		if err := os.WriteFile(goldenFile, goldenEntry().Encode(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatal(err)
	}
	entry, err := Decode(stored)
	if err != nil || !reflect.DeepEqual(entry, goldenEntry()) {
		t.Fatalf("got %+v, %v", entry, err)
	}
	if !bytes.Equal(entry.Encode(), stored) {
		t.Error("the format has changed without a new version")
	}
	var records []Record
	Each(entry.Commands[3].Append.Records, func(record *Record, _ []byte) { records = append(records, *record) })
	if !reflect.DeepEqual(records, goldenRecords()) {
		t.Fatalf("got records %+v", records)
	}
	var fault Fault
	if fault.Layout(NewReader(records[1].Payload)); !reflect.DeepEqual(fault, goldenFault) {
		t.Errorf("got fault %+v", fault)
	}
}

func TestAVersion2EntryOpensWhole(t *testing.T) {
	const file = "testdata/entry-v2.bin"
	want := goldenEntry()
	want.Version, want.Share = 2, 9
	want.Commands = append(want.Commands,
		Command{Stream: "o", Append: &Part{Records: []byte{}, Deletes: true, Claims: &Claims{ReadAt: 1, LastDelete: 2, Letters: []Claim{
			{LetterID: LetterID{3, 4}, Index: 5, Always: true}, {Provable: true},
		}}}},
		Command{Stream: "p", Done: &Done{Reached: []string{"t"}}},
		Command{Stream: "q", Mark: &Mark{Number: 6, Tablet: "t", Blind: true}},
		Command{Stream: "r", Release: []LetterID{{7, 8}}},
		Command{Stream: "s", Forget: &Forget{Group: "g", Idle: new(time.Second)}},
	)
	if *update {
		if err := os.WriteFile(file, want.Encode(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, _ := os.ReadFile(file)
	if entry, err := Decode(stored); err != nil || !reflect.DeepEqual(entry, want) || !bytes.Equal(want.Encode(), stored) {
		t.Fatalf("got %+v, %v", entry, err)
	}
}

func TestAVersion4EntryOpensWhole(t *testing.T) {
	const file = "testdata/entry-v4.bin"
	want := goldenEntry()
	turn := Turn{Stream: "s", Incarnation: math.MaxUint64, TopicPartition: TopicPartition{"t", 1}, Number: 2}
	progress := Progress{Seek: 3, TopicID: "ab", Position: Position{4, -1}, Stop: "why"}
	slots := []Slot{{Offset: 1 << 40}, {Offset: 1 << 40, Number: 2}, {Offset: 1<<40 + 1, Number: -1}}
	var packed []byte
	var before int64
	for _, slot := range slots {
		packed, before = slot.Append(packed, before), slot.Offset
	}
	want.Version, want.Disk = 4, DiskTight
	want.Commands = append(want.Commands,
		Command{Stream: "o", Append: &Part{Records: []byte{}, Origin: &Origin{Turn: turn, From: progress, To: Position{5, 6}, Slots: packed}}},
		Command{Stream: "p", Move: &Move{Turn: turn}},
		Command{Stream: "q", Move: &Move{Turn: turn, Progress: &progress}},
	)
	if *update {
		if err := os.WriteFile(file, want.Encode(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, _ := os.ReadFile(file)
	if entry, err := Decode(stored); err != nil || !reflect.DeepEqual(entry, want) || !bytes.Equal(want.Encode(), stored) {
		t.Fatalf("got %+v, %v", entry, err)
	}
	if got := slices.Collect(Slots(packed)); !slices.Equal(got, slots) {
		t.Errorf("got the slots %v", got)
	}
}

func TestTheKeyOfAnInvalidRecordIsHiddenFromVersion1(t *testing.T) {
	payload := InvalidPayload(&goldenFault, []byte("key"))
	var old Fault
	old.Layout(NewReader(payload))
	if fault, key := ReadInvalid(payload); !reflect.DeepEqual(fault, goldenFault) || string(key) != "key" || !reflect.DeepEqual(old, goldenFault) {
		t.Errorf("got %+v with the key %q, and %+v without", fault, key, old)
	}
}

func TestAnUnknownVersionIsRefusedByName(t *testing.T) {
	stored := goldenEntry().Encode()
	stored[0] = 6 << 1
	if _, err := Decode(stored); err == nil || !strings.Contains(err.Error(), "a log entry has format version 6") {
		t.Errorf("got %v", err)
	}
}

func TestAPartWithACutRecordIsCorrupt(t *testing.T) {
	whole := goldenRecords()[0].Append(nil)
	for size := 1; size < len(whole); size++ {
		entry := Entry{Commands: []Command{{Append: &Part{Records: whole[:size]}}}}
		if _, err := Decode(entry.Encode()); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(goldenEntry().Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		entry, err := Decode(data)
		if err != nil {
			return
		}
		if again, err := Decode(entry.Encode()); err != nil || !reflect.DeepEqual(again, entry) {
			t.Errorf("%+v reads back as %+v, %v", entry, again, err)
		}
	})
}
