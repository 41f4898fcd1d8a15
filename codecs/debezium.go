package codecs

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// event holds the parts of a change event, each as it is written.
type event struct {
	schema, op, before, after, source []byte
	key                               []byte // not Debezium's own member: examples/debezium adds it
	tombstone                         bool

	table [3][]byte // its database, schema and name, where the source gives them
	signs signs

	keyFields  []string // of its table, if they are known
	keyFit     mapping.KeyFit
	keyChanged bool
}

// signs are members that tell the kinds of event which have no op.
type signs uint8

const (
	signTime signs = 1 << iota
	signSchemaChange
	signStatus
	signCount
	signOther
)

var signOfMember = map[string]signs{
	"ts_ms": signTime, "ts_us": signTime, "ts_ns": signTime, "tableChanges": signSchemaChange, "ddl": signSchemaChange,
	"status": signStatus, "event_count": signCount,
}

// hasNoRow reports whether an event without an op is a heartbeat, a change of schema, or the start or end of a transaction.
func (e *event) hasNoRow() bool {
	return e.signs == signTime || e.signs&signSchemaChange != 0 && e.source != nil || e.signs&signStatus != 0 && e.signs&signCount != 0
}

func (e *envelope) readEvent(in *jsonscan.Scanner, mayWrap bool) {
	if in.Peek() != '{' {
		kind, _ := in.Value()
		e.tombstone = kind == jsonscan.Null
		return
	}
	for more := in.Enter(); more; more = in.Next('}') {
		switch name := in.Name(); {
		case string(name) == "payload" && mayWrap:
			e.readEvent(in, false)
		case string(name) == "schema" && mayWrap:
			e.readSchema(in)
		case string(name) == "op":
			e.op = in.Raw()
		case string(name) == "source":
			e.readSource(in)
		case string(name) == "before":
			e.before = in.Raw()
		case string(name) == "after":
			e.after = in.Raw()
		case string(name) == "key":
			e.key = in.Raw()
		case string(name) == originField:
			in.Value()
		default:
			in.Value()
			e.signs |= cmp.Or(signOfMember[string(name)], signOther)
		}
	}
	e.tombstone = e.tombstone && e.op == nil
}

func (e *envelope) readSource(in *jsonscan.Scanner) {
	if in.Peek() != '{' {
		in.Value()
		return
	}
	start := in.Pos
	for more := in.Enter(); more; more = in.Next('}') {
		name := in.Name()
		if kind, text := in.Value(); kind == jsonscan.String {
			switch string(name) {
			case "db", "keyspace":
				e.table[0] = text
			case "schema":
				e.table[1] = text
			case "table":
				e.table[2] = text
			}
		}
	}
	e.source = in.Data[start:in.Pos]
}

// changeEvent emits the event that has been read.
func (r *run) changeEvent(ctx context.Context) error {
	e, frame := &r.envelope, r.frame
	op := r.op
	if err := r.readKey(ctx); err != nil {
		return err
	}
	switch string(e.op) {
	case `"c"`, `"r"`:
		r.readImage(frame, "after", e.after)
		op, frame.IsNew = kudu.Upsert, true
	case `"u"`:
		return r.update(ctx)
	case `"d"`:
		r.readImage(frame, "before", e.before)
		op = kudu.DeleteIgnore
		frame.MarkGone(e.keyFit, e.keyFields)
	case `"m"`: // a message that an application wrote into the log
		frame.Skip = true
	case `"t"`:
		return r.truncate(ctx)
	case "":
		if frame.Skip = e.hasNoRow(); !frame.Skip {
			frame.Refuse(verdict.CodeInvalidRecord, "", "the record has no op, so it is not a Debezium change event; "+
				"for flattened events use operation_field, with envelope: connect or with none")
		}
	default:
		frame.Refuse(verdict.CodeInvalidOperation, "", fmt.Sprintf("the op %s is not c, r, u or d", badbody.Quote(bytes.Trim(e.op, `"`))))
	}
	if frame.Build(op); op == kudu.DeleteIgnore || frame.IsNew {
		e.explainProblem(frame)
		r.checkKey()
	}
	r.checkSourceTable()
	return r.deliver(ctx, frame)
}

// readImage puts the row before or after the change into a frame, with what `set` and `where` read of the event.
func (r *run) readImage(frame *mapping.Frame, name string, image []byte) {
	e, fields := &r.envelope, &r.layout.Event
	if fields.IsParent() {
		if node := fields.Child([]byte("op")); node != nil {
			frame.Put(node, &value.Value{Kind: value.Text, Bytes: bytes.Trim(e.op, `"`)})
		}
		if node := fields.Child([]byte("source")); node != nil && e.source != nil {
			r.inner.Reset(e.source, r.body.Limits.MaxDepth)
			r.jsonFields(&r.inner, frame, node)
		}
	}
	r.readRow(frame, image, noRowIn[name])
}

var noRowIn = map[string]string{
	"after":  "the change event has no row in after",
	"before": "the change event has no row in before; give the source table a primary key or a REPLICA IDENTITY",
}

// truncate refuses the event, unless `where` leaves it out as it would a delete of each row.
func (r *run) truncate(ctx context.Context) error {
	frame := r.frame
	r.readImage(frame, "before", []byte("{}"))
	if frame.Build(kudu.DeleteIgnore); !frame.Skip {
		frame.Problem.Code = ""
		frame.Refuse(verdict.CodeInvalidOperation, "", "the source table was truncated, and the gateway never empties a table; to catch up, "+
			"empty the Kudu table or make it anew, and have Debezium snapshot the table again")
	}
	r.checkSourceTable()
	return r.deliver(ctx, frame)
}

func (r *run) update(ctx context.Context) error {
	e, frame := &r.envelope, r.frame
	// The old key is built first, as the scanner's strings last only until the next image.
	e.oldKey.Reset()
	if hasPrefix(e.before, "{") {
		r.readImage(e.oldKey, "before", e.before)
		e.oldKey.MarkGone(e.keyFit, e.keyFields)
		e.oldKey.Build(kudu.DeleteIgnore)
	}
	r.readImage(frame, "after", e.after)
	frame.Build(r.updateOperation())
	e.explainProblem(frame)
	r.checkKey()
	r.checkSourceTable()
	// A row that `where` leaves out under its new key must still leave its old one.
	if e.oldKey.Row == nil || frame.Row == nil && !frame.Skip || frame.HasKeyOf(e.oldKey) || e.keyChanged || !r.takesSourceTable() {
		return r.deliver(ctx, frame)
	}
	if frame.RefuseIfWithheld(); frame.Problem.Code != "" && !frame.Skip {
		return r.deliver(ctx, frame)
	}
	r.record.Companion = true
	err := r.deliver(ctx, e.oldKey)
	if r.record.Companion = false; err != nil {
		return err
	}
	return r.deliver(ctx, frame)
}

// sourceTable returns the event's table with its database and schema, or nothing if the event does not name one.
func (e *event) sourceTable() (name string) {
	if len(e.table[2]) == 0 {
		return ""
	}
	for _, part := range e.table[:2] {
		if len(part) > 0 {
			name += string(part) + "."
		}
	}
	return name + string(e.table[2])
}

// takesSourceTable matches each pattern with the table's whole name, and with that less its database and its schema.
func (r *run) takesSourceTable() bool {
	if len(r.sourceTables) == 0 || len(r.envelope.table[2]) == 0 {
		return true
	}
	name := r.envelope.sourceTable()
	for _, qualifier := range r.envelope.table {
		for _, pattern := range r.sourceTables {
			if matches, _ := path.Match(pattern, name); matches {
				return true
			}
		}
		if len(qualifier) > 0 {
			name = strings.TrimPrefix(name, string(qualifier)+".")
		}
	}
	return false
}

// checkSourceTable replaces any other problem, which an event of another table would have only by chance.
func (r *run) checkSourceTable() {
	if frame := r.frame; !frame.Skip && !r.takesSourceTable() {
		frame.Problem.Code, frame.NewColumns = "", nil
		frame.Refuse(verdict.CodeInvalidRecord, "", fmt.Sprintf("the event is of the table %s, but the stream takes %s; "+
			"send each table to a stream of its own, or list both under debezium.source_tables",
			badbody.Quote(r.envelope.sourceTable()), badbody.Quote(strings.Join(r.sourceTables, ", "))))
	}
}
