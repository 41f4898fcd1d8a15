package intake

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	maxGroupBytes = 1024
	maxNewColumns = 300 // Kudu's limit for a table
	// rowCopies is how often a row is in memory at once on its way into the log.
	rowCopies = 4
	// faultBytes is what an invalid record costs beyond its own bytes, in receipts and dead letters.
	faultBytes = 256
	// resultBytes is what a record costs in a receipt that lists them all.
	resultBytes    = 48
	claimStep      = 16 << 10
	maxPooledBytes = 1 << 20 // a batch from Kafka can fill one part so far
)

var partBuffers = sync.Pool{New: func() any { return new(partBuffer) }}

// partBuffer gathers the records of one part.
type partBuffer struct {
	records []byte
	rows    int
	deletes bool
	claims  []journal.Claim // of a replay
	// wholeRequests is set if the order number of any record is an attribute.
	wholeRequests bool

	// Of Kafka's messages:
	slots      []byte
	lastOffset int64
}

// splitter turns the decoded records of one request into a part for each partition.
type splitter struct {
	division *division
	plan     *plan
	detailed bool
	emit     func(*codecs.Record) error // add, as one value for all records

	boundTo                             int // the body whose attributes these have
	key, group, order, initial, maximum expression
	// wholeRequest is set when the order number is a request attribute.
	wholeRequest bool

	parts          []*partBuffer
	total, skipped int
	invalid        []api.RecordError
	newColumns     []kudu.Column
	// doubtsTable is set by a failure that a newer schema of the table might mend.
	doubtsTable bool
	// firstTable is the source table that the stream is to keep to from now on.
	firstTable string

	companion, groupText, scratch []byte
}

func (d *division) addSplitter(p *plan) *splitter {
	s := &splitter{division: d, plan: p, detailed: d.request.AllResults, boundTo: -1, parts: make([]*partBuffer, d.in.Partitions.Count())}
	for i := range s.parts {
		s.parts[i] = partBuffers.Get().(*partBuffer)
	}
	s.emit, d.splitters = s.add, append(d.splitters, s)
	s.bind()
	return s
}

// bind puts in the attributes of the body in hand.
func (s *splitter) bind() {
	if d := s.division; s.boundTo != d.bodies {
		s.boundTo = d.bodies
		s.bindTo(d.attributes)
	}
}

func (s *splitter) bindTo(attributes map[string]string) {
	p := s.plan
	s.key, s.group, s.order = bind(p.key, attributes), bind(p.group, attributes), bind(p.order, attributes)
	s.initial, s.maximum = bind(p.initial, attributes), bind(p.maximum, attributes)
	s.wholeRequest = len(s.order) > 0 && s.order.constant()
}

func (s *splitter) release() {
	for _, part := range s.parts {
		if cap(part.records) <= maxPooledBytes {
			*part = partBuffer{records: part.records[:0], slots: part.slots[:0]}
			partBuffers.Put(part)
		}
	}
	s.parts, s.invalid = nil, nil
}

// add takes the next record of the body.
func (s *splitter) add(decoded *codecs.Record) error {
	record := journal.Record{Index: decoded.Index, Payload: decoded.Row}
	problem := decoded.Problem
	// Any table's delete would fit, so only a row shows that its table is the stream's.
	if s.plan.takesAnyTable && s.firstTable == "" && (decoded.Row != nil || decoded.NewColumns != nil) && decoded.Op() < kudu.Delete {
		s.firstTable = decoded.SourceTable()
	}
	if s.plan.Definition.Grouped() {
		if unplaced := s.place(&record, decoded.Captures); problem == nil {
			problem = unplaced
		}
	}
	partition := s.route(record.Group, decoded.Captures)
	switch {
	case decoded.Companion && len(s.order) > 0:
		// It takes the group and number of its upsert, and so waits with it.
		s.companion = append(s.companion[:0], decoded.Row...)
		return nil
	case decoded.Companion:
		record.Flags |= journal.Uncounted
		return s.put(partition, &record)
	case decoded.Skip:
		record.Flags, record.Payload = record.Flags|journal.Dropped, nil
		s.skipped++
	case problem != nil:
		s.refuse(&record, decoded, problem)
	case len(s.companion) > 0:
		companion := record
		companion.Flags, companion.Payload = record.Flags|journal.Uncounted, s.companion
		if err := s.put(partition, &companion); err != nil {
			return err
		}
	}
	s.companion = s.companion[:0]
	s.total, s.division.count = s.total+1, decoded.Index+1
	return s.put(partition, &record)
}

// putHome takes a record that has no key or group to route by.
func (s *splitter) putHome(record *journal.Record) error {
	s.total, s.division.count = s.total+1, record.Index+1
	return s.put(s.division.home, record)
}

// finish lets a request without records use up the order number that it names.
func (s *splitter) finish() error {
	record := journal.Record{Flags: journal.Dropped | journal.Uncounted}
	noFields := make([][]byte, len(s.plan.captures))
	if s.total > 0 || !s.wholeRequest || s.place(&record, noFields) != nil {
		return nil
	}
	return s.put(s.route(record.Group, noFields), &record)
}

// place reads a record's group and order numbers.
func (s *splitter) place(record *journal.Record, captures [][]byte) *verdict.Reason {
	var absent string
	s.groupText, absent = s.group.append(s.groupText[:0], captures)
	if problem := s.checkGroup(absent); problem != nil {
		return problem
	}
	record.Flags, record.Group = record.Flags|journal.HasGroup, s.groupText
	if len(s.order) == 0 {
		return nil
	}
	if !s.number(s.order, captures, &record.Order) {
		name, message := s.order[0].name, fmt.Sprintf("is %.64q, not a whole number of 64 bits", s.scratch)
		if s.order[0].value(captures) == nil {
			message = "is neither a request attribute nor a field of the record"
		}
		return &verdict.Reason{Code: verdict.CodeInvalidOrder, Column: name, Message: "the order number, " + name + ", " + message}
	}
	record.Flags |= journal.HasOrder
	// Only a group's first record needs these, which the partition alone can tell.
	if s.number(s.initial, captures, &record.Initial) {
		record.Flags |= journal.HasInitial
	}
	if len(s.maximum) > 0 && s.number(s.maximum, captures, &record.Maximum) {
		record.Flags |= journal.HasMaximum
	}
	return nil
}

func (s *splitter) checkGroup(absent string) *verdict.Reason {
	var fault string
	switch {
	case len(s.group) == 0:
		return nil
	case absent != "":
		fault = "needs " + absent + ", which is neither a request attribute nor a field of the record"
	case len(bytes.TrimSpace(s.groupText)) == 0:
		fault = "is blank"
	case len(s.groupText) > maxGroupBytes || !utf8.Valid(s.groupText):
		fault = fmt.Sprintf("is not UTF-8 text of at most %d bytes", maxGroupBytes)
	default:
		return nil
	}
	return &verdict.Reason{Code: verdict.CodeInvalidGroup, Column: absent, Message: "the group, " + string(s.plan.Definition.Group()) + ", " + fault}
}

func (s *splitter) number(e expression, captures [][]byte, into *int64) bool {
	var absent string
	var err error
	s.scratch, absent = e.append(s.scratch[:0], captures)
	*into, err = strconv.ParseInt(string(s.scratch), 10, 64)
	return absent == "" && err == nil
}

// refuse makes the record an invalid one, which carries its source for replay.
func (s *splitter) refuse(record *journal.Record, decoded *codecs.Record, problem *verdict.Reason) {
	s.note(record.Index, decoded, problem)
	fault := journal.Fault{Reason: *problem, Source: decoded.Source()}
	if op := decoded.Op(); op != 0 {
		fault.Operation = op.String()
	}
	var key kudu.Row
	if !s.plan.Definition.HasManyTables() {
		key = decoded.Key()
	}
	record.Flags, record.Payload = record.Flags|journal.Invalid, journal.InvalidPayload(&fault, key)
	s.division.meter.bytes += faultBytes
}

func (s *splitter) note(index int, decoded *codecs.Record, problem *verdict.Reason) {
	s.invalid = append(s.invalid, api.RecordError{Index: index, Table: s.plan.table(), Reason: *problem})
	s.doubtsTable = s.doubtsTable || problem.Code == verdict.CodeUnknownField || problem.Code == verdict.CodeMissingColumn
	for _, column := range decoded.NewColumns {
		same := func(other kudu.Column) bool { return strings.EqualFold(other.Name, column.Name) }
		if len(s.newColumns) < maxNewColumns && !slices.ContainsFunc(s.newColumns, same) {
			s.newColumns = append(s.newColumns, column)
		}
	}
}

func (s *splitter) put(partition int, record *journal.Record) error {
	part := s.parts[partition]
	if d := s.division; d.request.messages != nil && !d.takeSlot(part, record) {
		return nil
	}
	before := len(part.records)
	part.records, part.wholeRequests = record.Append(part.records), part.wholeRequests || s.wholeRequest
	if !record.Is(journal.Invalid | journal.Dropped) {
		part.rows++
		part.deletes = part.deletes || kudu.Row(record.Payload).Op() >= kudu.Delete
	}
	if s.detailed {
		before -= resultBytes
	}
	return s.division.meter.add(len(part.records) - before)
}
