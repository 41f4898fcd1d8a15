package codecs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const maxTableNameBytes = 256 // Kudu's limit

// routing is what makes a Decoder a router: the template that its records fill.
type routing struct {
	template string
	pieces   []stream.Piece
	filter   *Decoder // for `where`; nil without it
	// sourceTable is set if a change event's source.table is all that the template reads, which spares the source a second scan.
	sourceTable *mapping.Node
}

// NewRouter returns a decoder for a stream of many tables. Its records have no row, but each can name its Table, and
// be read again with DecodeAs.
func NewRouter(def *stream.Definition) (*Decoder, error) {
	pieces, err := stream.Template(def.Table).Pieces()
	if err != nil {
		return nil, err
	}
	// Each name of the template is computed into a column of its own, so it means what it would under `set`.
	set, names := map[string]stream.Computed{}, []string{}
	for i, name := range stream.Template(def.Table).Names() {
		names = append(names, "table "+strconv.Itoa(i))
		set[names[i]] = stream.Computed{Template: stream.Template("${" + name + "}")}
	}
	plain := def.ForTable(def.Table, func(string) bool { return false })
	plain.Sequence, plain.Debezium, plain.UnknownFields = nil, stream.Changes{}, stream.Ignore
	picking, filtering := *plain, *plain
	picking.Set, picking.Where, picking.OperationField, filtering.Set = set, "", "", nil
	d, err := withoutTable(&picking, names)
	if err != nil {
		return nil, err
	}
	d.routing = &routing{template: def.Table, pieces: pieces}
	if source := d.layout.Event.Child([]byte("source")); source != nil && slices.Equal(stream.Template(def.Table).Names(), []string{"source.table"}) {
		d.routing.sourceTable = source.Child([]byte("table"))
	}
	if def.Where != "" {
		d.routing.filter, err = withoutTable(&filtering, nil)
	}
	return d, err
}

// withoutTable returns a decoder whose only columns are text that it captures.
func withoutTable(def *stream.Definition, captures []string) (*Decoder, error) {
	columns := []kudu.Column{{Name: "no table", Type: kudu.Int8, Key: true, Default: []byte{0}}}
	for _, name := range captures {
		columns = append(columns, kudu.Column{Name: name, Type: kudu.String, Nullable: true})
	}
	schema, err := kudu.NewSchema(columns)
	if err != nil {
		return nil, err
	}
	return NewDecoder(def, schema, captures)
}

// AppendTable appends the table that a router's record picks, or says why it picks none.
func (r *Record) AppendTable(name []byte) ([]byte, *verdict.Reason) {
	start, at := len(name), 0
	for _, piece := range r.run.routing.pieces {
		if !piece.IsName {
			name = append(name, piece.Text...)
			continue
		}
		kind, text := r.frame.Slots[at+1].Kind, r.Captures[at]
		if at++; kind == value.Unusable || kind == value.Nested || len(bytes.TrimSpace(text)) == 0 {
			return name, r.lacks(piece.Text)
		}
		name = append(name, text...)
	}
	if table := name[start:]; len(table) > maxTableNameBytes || !utf8.Valid(table) || bytes.ContainsFunc(table, isUnprintable) {
		return name, &verdict.Reason{Code: verdict.CodeNoTable,
			Message: fmt.Sprintf("the record picks the table %s, but a table's name is printable text of at most %d bytes", badbody.Quote(table), maxTableNameBytes)}
	}
	return name, nil
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) }

func (r *Record) lacks(name string) *verdict.Reason {
	if r.Problem != nil && r.Problem.Code == verdict.CodeInvalidRecord {
		return r.Problem
	}
	where := "neither a request attribute nor a field of the record gives it as text or a number"
	if r.run.debezium {
		// An update could move the row to another table, and the event need not say from which.
		where = "neither a request attribute nor the change event's source gives it; the row of a change event cannot pick its table"
	}
	return &verdict.Reason{Code: verdict.CodeNoTable, Column: name, Message: fmt.Sprintf("the table, %s, needs %s, but %s", r.run.routing.template, name, where)}
}

// IsLeftOut reports whether `where` leaves out a router's record. It is for one that has no table to be read for.
func (r *Record) IsLeftOut(ctx context.Context) (leftOut bool, err error) {
	if filter := r.run.routing.filter; filter != nil {
		err = r.DecodeAs(ctx, filter, func(filtered *Record) error {
			leftOut = filtered.Skip
			return nil
		})
	}
	return leftOut, err
}

// routeEvent is envelopedRecord for a router of change events, which has no use for their rows.
func (r *run) routeEvent(ctx context.Context) error {
	if err := r.readEnvelope(); err != nil {
		return err
	}
	e, frame := &r.envelope, r.frame
	if node := r.routing.sourceTable; node != nil && e.table[2] != nil {
		frame.Put(node, &value.Value{Kind: value.Text, Bytes: e.table[2]})
	} else {
		r.readImage(frame, "after", []byte("{}"))
	}
	if frame.Skip = e.tombstone || string(e.op) == `"m"` || e.op == nil && e.hasNoRow(); e.op == nil && !frame.Skip {
		frame.Refuse(verdict.CodeInvalidRecord, "", "the record has no op, so it is not a Debezium change event")
	}
	frame.Build(r.op)
	return r.deliver(ctx, frame)
}

// ReadsAsField lists the names of a stream's template in table that a record may have as fields. Its tables need no
// columns for those.
func ReadsAsField(def *stream.Definition) []string {
	if def.Envelope == stream.Debezium {
		return nil
	}
	return slices.DeleteFunc(stream.Template(def.Table).Names(), func(name string) bool { return strings.HasPrefix(name, "kafka.") })
}
