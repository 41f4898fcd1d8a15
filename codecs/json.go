package codecs

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// lineCounter finds the lines of rising positions in one text.
type lineCounter struct{ pos, breaks int }

func (c *lineCounter) lineAt(text []byte, pos int) int {
	c.breaks += bytes.Count(text[c.pos:pos], []byte{'\n'})
	c.pos = pos
	return c.breaks + 1
}

func (r *run) jsonBody(ctx context.Context, text []byte) error {
	r.json.Reset(text, r.body.Limits.MaxDepth)
	if !r.json.More() {
		return r.emptyBody(ctx)
	}
	return eachJSON(&r.json, func() error {
		if r.recordsPath == "" {
			return r.locatedRecord(ctx)
		}
		return r.recordsAtPath(ctx)
	})
}

// eachJSON calls read at each value of a body: each in a run of values, or in the arrays among them.
func eachJSON(in *jsonscan.Scanner, read func() error) error {
	for in.More() {
		// Files that were joined keep their byte order marks.
		if hasPrefix(in.Data[in.Pos:], byteOrderMark) {
			in.Pos += len(byteOrderMark)
			continue
		}
		if c := in.Peek(); c != '{' && c != '[' && c != 'n' {
			in.Expected("an object or an array")
		} else if err := oneOrMany(in, read); err != nil {
			return err
		}
	}
	return in.Err
}

func oneOrMany(in *jsonscan.Scanner, read func() error) error {
	if in.Peek() != '[' {
		return read()
	}
	for more := in.Enter(); more; more = in.Next(']') {
		if err := read(); err != nil {
			return err
		}
	}
	return in.Err
}

// emptyBody is how Kafka's tombstone arrives, and otherwise a mistake.
func (r *run) emptyBody(ctx context.Context) error {
	if !r.debezium {
		return badbody.Malformed("the body is empty; send at least one record")
	}
	r.json.Reset([]byte("null"), 1)
	return r.jsonRecord(ctx)
}

func (r *run) replay(ctx context.Context) error {
	r.json.Reset(r.body.Data, r.body.Limits.MaxDepth)
	if err := r.locatedRecord(ctx); err != nil {
		return err
	}
	if r.json.More() {
		r.json.Expected("the end of the record")
	}
	return r.json.Err
}

func (r *run) recordsAtPath(ctx context.Context) error {
	in := &r.json
	in.Peek()
	line := r.lines.lineAt(in.Data, in.Pos)
	found, err := r.descend(ctx, r.recordsPath)
	if err == nil && found != 1 {
		return badbody.Malformed("the JSON at line %d must have one array or object at records_path %q, but has %d", line, r.recordsPath, found)
	}
	return err
}

// descend reads one value, emits the records at the path inside it, and counts the places that the path led to.
func (r *run) descend(ctx context.Context, path string) (found int, err error) {
	in := &r.json
	if in.Peek() != '{' {
		in.Value()
		return 0, in.Err
	}
	for more := in.Enter(); more && err == nil; more = in.Next('}') {
		name := in.Name()
		matches := len(name) <= len(path) && strings.EqualFold(path[:len(name)], string(name))
		switch next := in.Peek(); {
		case matches && len(name) == len(path) && (next == '[' || next == '{'):
			found++
			err = oneOrMany(in, func() error { return r.locatedRecord(ctx) })
		case matches && len(name) < len(path) && path[len(name)] == '.':
			var inside int
			inside, err = r.descend(ctx, path[len(name)+1:])
			found += inside
		default:
			in.Value()
		}
	}
	if err == nil {
		err = in.Err
	}
	return found, err
}

func (r *run) locatedRecord(ctx context.Context) error {
	r.json.Peek()
	r.record.Line = r.lines.lineAt(r.json.Data, r.json.Pos)
	return r.jsonRecord(ctx)
}

// jsonRecord reads and emits the record at the scanner's position.
func (r *run) jsonRecord(ctx context.Context) error {
	in := &r.json
	in.Forget()
	r.frame.Reset()
	r.format = formatJSON
	if r.debezium {
		return r.changeEvent(ctx)
	}
	isObject, start := in.Peek() == '{', in.Pos
	if isObject {
		r.jsonFields(in, r.frame, &r.layout.Root, nil)
	} else {
		in.Value()
		r.frame.Refuse(verdict.CodeInvalidRecord, "", "a record must be an object with a field for each column")
	}
	if in.Err != nil {
		return in.Err
	}
	r.raw = in.Data[start:in.Pos]
	r.frame.Build(r.op)
	return r.deliver(ctx, r.frame)
}

// jsonFields puts the fields of an object into a frame. If they are a Debezium row, event adapts their values.
func (r *run) jsonFields(in *jsonscan.Scanner, frame *mapping.Frame, parent *mapping.Node, event *envelope) {
	var v value.Value
	for more := in.Enter(); more; more = in.Next('}') {
		name := in.Name()
		node := parent.Child(name)
		if node != nil && node.IsParent() && in.Peek() == '{' {
			start := in.Pos
			r.jsonFields(in, frame, node, nil)
			v = value.Value{Kind: value.Nested, Bytes: in.Data[start:in.Pos]}
		} else {
			readJSON(in, &v)
		}
		if node == nil && (parent != &r.layout.Root || r.layout.IgnoresUnknown) || in.Err != nil {
			continue
		}
		switch {
		case event != nil:
			event.put(frame, name, node, &v)
		case node != nil:
			frame.Put(node, &v)
		default:
			frame.Unknown(name, value.Guess(&v, false))
		}
	}
}

var kindsOfJSON = [...]value.Kind{
	jsonscan.Invalid: value.Null, jsonscan.Null: value.Null, jsonscan.False: value.Bool, jsonscan.True: value.Bool,
	jsonscan.Number: value.Number, jsonscan.String: value.Text, jsonscan.Object: value.Nested, jsonscan.Array: value.Nested,
}

func readJSON(in *jsonscan.Scanner, v *value.Value) {
	kind, text := in.Value()
	*v = value.Value{Kind: kindsOfJSON[kind], Bytes: text}
	if kind == jsonscan.True {
		v.Bits = 1
	}
}

// jsonSource escapes bytes that are not UTF-8 as rowjson does. They can only be inside strings.
func (r *run) jsonSource() []byte {
	if utf8.Valid(r.raw) {
		return r.raw
	}
	r.rendered = r.rendered[:0]
	for rest := r.raw; len(rest) > 0; {
		c, size := utf8.DecodeRune(rest)
		if c == utf8.RuneError && size == 1 {
			r.rendered = fmt.Appendf(r.rendered, `\udc%02x`, rest[0])
		} else {
			r.rendered = append(r.rendered, rest[:size]...)
		}
		rest = rest[size:]
	}
	return r.rendered
}
