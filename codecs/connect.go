package codecs

import (
	"bytes"
	"context"
	"slices"

	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// envelope is the state for reading Kafka Connect's records, of which Debezium's change events are one kind.
type envelope struct {
	event
	adapter
	types      connectSchema // nil without a schema
	known      knownSchemas
	avroSchema []byte // the Connect schema that stands for the Avro schema of the record in hand

	oldKey *mapping.Frame
	row    jsonscan.Scanner
	nested jsonscan.Scanner
}

func (e *envelope) release() {
	if e.avroSchema = nil; e.oldKey == nil {
		return
	}
	e.event = event{}
	e.oldKey.Release()
	e.row.Reset(nil, 0)
	e.inner.Reset(nil, 0)
	e.nested.Reset(nil, 0)
}

// readEnvelope finds the parts of the record at the scanner's position.
func (r *run) readEnvelope() error {
	in, e := &r.json, &r.envelope
	in.Peek()
	start := in.Pos
	if r.startEnvelope(); r.debezium {
		e.readEvent(in, true)
	} else {
		e.readWrapper(in)
	}
	if err := r.endJSONRecord(start); err != nil {
		return err
	}
	if e.avroSchema != nil {
		e.schema = e.avroSchema
	}
	return nil
}

// envelopedRecord reads and emits the record at the scanner's position.
func (r *run) envelopedRecord(ctx context.Context) error {
	if err := r.readEnvelope(); err != nil {
		return err
	}
	e := &r.envelope
	e.types = r.connectSchemaFor(e.schema)
	switch {
	case e.tombstone:
		r.frame.Skip = true
		r.frame.Build(kudu.DeleteIgnore)
	case r.debezium:
		return r.changeEvent(ctx)
	default:
		r.readRow(r.frame, e.after, "a record must be an object with a field for each column")
		r.frame.Build(r.op)
		e.explainProblem(r.frame)
	}
	return r.deliver(ctx, r.frame)
}

// readWrapper finds the payload of a plain record. An object that has other members is the record itself.
func (e *envelope) readWrapper(in *jsonscan.Scanner) {
	start, members, wrapped := in.Pos, 0, 0
	if in.Peek() != '{' {
		e.tombstone = string(in.Raw()) == "null"
		return
	}
	for more := in.Enter(); more; more = in.Next('}') {
		switch name := in.Name(); string(name) {
		case "schema":
			e.readSchema(in)
			wrapped++
		case "payload":
			e.after = in.Raw()
			wrapped++
		case originField:
			in.Value()
			continue
		default:
			in.Value()
		}
		members++
	}
	if members != 2 || wrapped != 2 || e.avroSchema != nil {
		e.schema, e.after = nil, in.Data[start:in.Pos]
	}
	e.tombstone = string(e.after) == "null"
}

// readSchema does not scan again what an earlier record had, which is most of a wrapped one.
func (e *envelope) readSchema(in *jsonscan.Scanner) {
	if in.Peek() != '{' {
		in.Value()
	} else if length := e.known.startOf(in.Data[in.Pos:]); length > 0 {
		e.schema = in.Data[in.Pos:][:length]
		in.Pos += length
	} else if e.schema = in.Raw(); in.Err == nil && !in.Flawed {
		e.known.add(e.schema)
	}
}

const maxKnownSchemaBytes = 512 << 10

// knownSchemas are whole JSON objects, so none begins another. In sorted order, only the one before a text can begin that.
type knownSchemas struct {
	sorted [][]byte
	size   int
}

// startOf returns the length of the schema with which text begins, or 0.
func (k *knownSchemas) startOf(text []byte) int {
	if at, _ := slices.BinarySearchFunc(k.sorted, text, bytes.Compare); at > 0 && bytes.HasPrefix(text, k.sorted[at-1]) {
		return len(k.sorted[at-1])
	}
	return 0
}

func (k *knownSchemas) add(schema []byte) {
	if k.size += len(schema); k.size > maxKnownSchemaBytes {
		k.sorted, k.size = nil, len(schema)
	}
	at, _ := slices.BinarySearchFunc(k.sorted, schema, bytes.Compare)
	k.sorted = slices.Insert(k.sorted, at, bytes.Clone(schema))
}

// readRow puts a row into a frame, each value as its schema means it.
func (r *run) readRow(frame *mapping.Frame, row []byte, ifNotARow string) {
	e, in := &r.envelope, &r.envelope.row
	if !hasPrefix(row, "{") {
		frame.Refuse(verdict.CodeInvalidRecord, "", ifNotARow)
		return
	}
	in.Reset(row, r.body.Limits.MaxDepth)
	var v value.Value
	for more := in.Enter(); more; more = in.Next('}') {
		name := in.Name()
		node, field := r.layout.Root.Child(name), e.types.field(name)
		switch readJSON(in, &v); {
		case node == nil && (r.layout.IgnoresUnknown || string(name) == originField):
		case node == nil && field.column.Type == 0:
			frame.Unknown(name, value.Guess(&v, false))
		case node == nil:
			frame.Unknown(name, field.column)
		case frame.IsPlaceholder(&v):
			frame.Withhold(node)
		default:
			if e.adapt(&v, field, node.ColumnType); v.Kind == value.Nested && node.IsParent() {
				// The scanner's strings must last until the row is built, so each value gets its own.
				e.nested = jsonscan.Scanner{}
				e.nested.Reset(v.Bytes, r.body.Limits.MaxDepth)
				r.jsonFields(&e.nested, frame, node)
			} else if v.Kind == value.Unusable && node.IsParent() {
				frame.Refuse(verdict.CodeInvalidValue, "", string(v.Bytes))
			}
			if field.change.why != "" {
				refuseChanged(frame, &v, field, name)
			}
			frame.Put(node, &v)
		}
	}
}

// withSchema makes the source of a record that came in Avro what Connect's JSON converter would have written.
func (e *envelope) withSchema(payload []byte) []byte {
	if payload = e.withKey(payload); e.avroSchema == nil {
		return payload
	}
	return bytes.Join([][]byte{[]byte(`{"schema":`), e.avroSchema, []byte(`,"payload":`), payload, []byte("}")}, nil)
}
