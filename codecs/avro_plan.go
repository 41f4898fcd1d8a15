package codecs

import (
	"bytes"
	"cmp"
	"context"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// plan is a writer's schema matched to the table, so that reading a record looks up no names.
type plan struct {
	schema   *avro.Type
	steps    []step               // of a record
	placed   []avro.Placed        // the same fields
	branches map[*avro.Type]*plan // of a union
	viaJSON  bool                 // the datum is not a plain record, so it is turned into JSON and read as that
	connect  []byte               // the schema of that JSON, under an envelope
	tables   tablePlans           // of a router's plan
}

// step reads one field of the record.
type step struct {
	schema *avro.Type
	slot   int // that a scalar goes straight into, or -1
	name   []byte
	node   *mapping.Node // nil if the field is unknown
	column kudu.Column   // that would hold it if it is
}

func (d *Decoder) compile(schema *avro.Type) *plan {
	p := &plan{schema: schema}
	switch {
	case schema.Kind == avro.Union:
		p.branches = map[*avro.Type]*plan{}
		for _, branch := range schema.Branches {
			if p.branches[branch] == nil {
				p.branches[branch] = d.compile(branch)
			}
		}
	case schema.Kind != avro.Record:
		p.viaJSON = true
	case d.enveloped:
		p.viaJSON, p.connect = true, d.connectSchemaOf(schema)
	default:
		p.steps = compileFields(schema.Fields, &d.layout.Root)
		for _, s := range p.steps {
			p.placed = append(p.placed, avro.Placed{Type: s.schema, Slot: s.slot})
		}
	}
	return p
}

func compileFields(fields []avro.Field, root *mapping.Node) []step {
	steps := make([]step, len(fields))
	uses := map[*mapping.Node]int{}
	for i, field := range fields {
		steps[i] = step{schema: field.Type, slot: -1, name: field.Name, node: root.Child(field.Name)}
		uses[steps[i].node]++
	}
	for i := range steps {
		s := &steps[i]
		// An alias may take only a column that no field has by its own name.
		for _, alias := range fields[i].Aliases {
			if node := root.Child([]byte(alias)); s.node == nil && node != nil && uses[node] == 0 {
				s.name, s.node, uses[node] = []byte(alias), node, 1
			}
		}
		if s.node == nil {
			s.column = s.schema.Column()
		} else if slot, direct := s.node.Slot(); direct && uses[s.node] == 1 {
			s.slot = slot
		}
	}
	return steps
}

// datum reads and emits one record.
func (r *run) datum(ctx context.Context, p *plan) error {
	in, frame := &r.datums, r.frame
	if p.branches != nil {
		if p = p.branches[in.Resolve(p.schema)]; in.Err != nil {
			return in.Err
		}
	}
	r.nested = r.nested[:0]
	if p.viaJSON {
		in.AsConnect, r.envelope.avroSchema = p.connect != nil, p.connect
		if r.nested = in.AppendJSON(r.nested, p.schema); in.Err != nil {
			return in.Err
		}
		r.json.Reset(r.nested, r.body.Limits.MaxDepth)
		return r.jsonRecord(ctx)
	}
	start := in.Pos
	frame.Reset()
	if in.Enter(len(p.steps)) {
		r.readFields(p)
		in.Leave()
	}
	if in.Err != nil {
		return in.Err
	}
	r.format, r.plan, r.raw = avroFormat{}, p, in.Data[start:in.Pos]
	if in.Undatable != nil {
		frame.Refuse(verdict.CodeInvalidValue, "", string(in.Undatable))
		in.Undatable = nil
	}
	frame.Build(r.op)
	// A record that cannot be kept as a dead letter must not be accepted.
	if frame.Problem.Code != "" {
		if err := cmp.Or(r.renderAvro(), in.Charge(r.rendered)); err != nil {
			return err
		}
	}
	return r.deliver(ctx, frame)
}

func (r *run) readFields(p *plan) {
	in, slots := &r.datums, r.frame.Slots
	for i := 0; i < len(p.steps); i++ {
		if i += in.Quick(p.placed[i:], slots); i == len(p.steps) {
			return
		}
		s := &p.steps[i]
		switch t := in.Resolve(s.schema); {
		case s.slot >= 0 && t.IsScalar():
			in.Scalar(t, &slots[s.slot])
		case s.node != nil:
			r.avroField(t, s.node)
		default:
			undatable := in.Undatable // a value that nothing takes does not count
			in.Skip(t)
			if in.Undatable = undatable; !r.layout.IgnoresUnknown {
				r.frame.Unknown(s.name, s.column)
			}
		}
	}
}

// avroField reads a value whose union, if it had one, is resolved.
func (r *run) avroField(t *avro.Type, node *mapping.Node) {
	in := &r.datums
	var v value.Value
	if t.IsScalar() {
		in.Scalar(t, &v)
		r.frame.Put(node, &v)
		return
	}
	start := in.Pos
	if node.IsValue() {
		kept := len(r.nested)
		r.nested = in.AppendJSON(r.nested, t)
		v = value.Value{Kind: value.Nested, Bytes: r.nested[kept:]}
		if r.frame.Put(node, &v); !node.IsParent() || in.Err != nil {
			return
		}
		in.Pos = start
	}
	index := 0
	in.Members(t, func(name []byte, member *avro.Type) {
		if child := memberNode(node, t, name, index); child != nil {
			r.avroField(in.Resolve(member), child)
		} else {
			in.Skip(member)
		}
		index++
	})
}

func memberNode(parent *mapping.Node, t *avro.Type, name []byte, index int) *mapping.Node {
	if t.Kind == avro.Array {
		return parent.Item(index)
	}
	return parent.Child(name)
}

func (avroFormat) source(r *run) []byte {
	if r.record.Problem == nil && r.renderAvro() != nil {
		return []byte("null")
	}
	return r.rendered
}

func (r *run) renderAvro() error {
	in := r.datums.Reread(r.raw)
	out := r.rendered[:0]
	out = append(out, '{')
	for i := range r.plan.steps {
		s := &r.plan.steps[i]
		if i > 0 {
			out = append(out, ',')
		}
		out = appendAvroField(in.AppendName(out, s.name), &in, s.schema, s.node)
	}
	out = append(out, '}')
	r.rendered = out
	return in.Err
}

// appendAvroField writes a value as JSON, spelling each scalar as its column would read it.
func appendAvroField(out []byte, in *avro.Reader, t *avro.Type, node *mapping.Node) []byte {
	switch t = in.Resolve(t); {
	case node == nil:
		return in.AppendJSON(out, t)
	case t.IsScalar():
		var v value.Value
		in.Scalar(t, &v)
		return v.AppendJSONFor(out, node.Rules)
	case node.IsValue():
		start := len(out)
		if out = in.AppendJSON(out, t); in.Err != nil || node.IsParent() || !value.MayBeUnion(out[start:]) {
			return out
		}
		return rowjson.AppendString(out[:start], bytes.Clone(out[start:])) // as text, which no setting unwraps
	}
	opener, index := byte('{'), 0
	if t.Kind == avro.Array {
		opener = '['
	}
	out = append(out, opener)
	in.Members(t, func(name []byte, member *avro.Type) {
		if index > 0 {
			out = append(out, ',')
		}
		if t.Kind != avro.Array {
			out = in.AppendName(out, name)
		}
		out = appendAvroField(out, in, member, memberNode(node, t, name, index))
		index++
	})
	return append(out, opener+2)
}
