package codecs

import (
	"context"
	"encoding/binary"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/registry"
)

// The sizes of the headers that name a schema.
const (
	singleObjectHeader = len(avro.SingleObjectMagic) + 8
	confluentHeader    = len(avro.ConfluentMagic) + 4
)

const avroType = "application/avro"

// avroFormat is a container file, or a run of messages that each name their schema.
type avroFormat struct{}

// cut copies a container's blocks as they are, still compressed. Messages can be told apart only with their
// schemas, which the gateway has, so they go whole.
func (avroFormat) cut(in *window, _ media, _ *CutOptions) (*pieces, error) {
	if !hasPrefix(in.data, avro.ContainerMagic) {
		return onePiece(in, avroType, "the file, which is not an Avro container,"), nil
	}
	var file containerReader
	header, err := file.open(in)
	return &pieces{contentType: avroType, prefix: header, next: func() (piece, error) {
		block, written, err := file.next()
		return piece{data: written, records: int(block.Count)}, err
	}}, err
}

func (avroFormat) decode(ctx context.Context, r *run, _ media) error {
	r.datums = avro.NewReader(r.body.Limits.MaxDepth)
	switch data := r.body.Data; {
	case hasPrefix(data, avro.ContainerMagic):
		return r.container(ctx)
	case hasPrefix(data, avro.SingleObjectMagic):
		return r.messages(ctx, avro.SingleObjectMagic, singleObjectHeader, r.planByFingerprint)
	case hasPrefix(data, avro.ConfluentMagic):
		return r.messages(ctx, avro.ConfluentMagic, confluentHeader, r.planByRegistryID)
	case len(data) == 0:
		return r.emptyBody(ctx)
	default:
		return badbody.Malformed("the body is not an Avro container file, a single object or a Confluent message; " +
			"for bare datums, register their schema and name it with ?schema=")
	}
}

func (r *run) container(ctx context.Context) error {
	var file containerReader
	if _, err := file.open(&r.input); err != nil {
		return err
	}
	p, err := r.planFor(file.Schema)
	if err != nil {
		return err
	}
	r.datums.Julian = file.Julian
	r.inflater.Reset(r.body.Limits.MaxInflated, r.body.Reserve)
	for len(r.input.data) > 0 {
		block, _, err := file.next()
		if err != nil {
			return err
		}
		datums, err := file.Datums(block, &r.inflater)
		if err != nil {
			return err
		}
		r.datums.Feed(datums)
		for range block.Count {
			if err := r.datum(ctx, p); err != nil {
				return err
			}
		}
		if left := len(datums) - r.datums.Pos; left > 0 {
			return badbody.Malformed("the Avro file is corrupt: a block has %d bytes after its last record", left)
		}
		if len(r.input.data) > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (r *run) bareDatums(ctx context.Context) error {
	if len(r.body.Data) == 0 {
		return r.emptyBody(ctx)
	}
	p, err := r.planFor(r.body.WriterSchema)
	if err != nil {
		return err
	}
	r.datums = avro.NewReader(r.body.Limits.MaxDepth)
	for r.datums.Feed(r.body.Data); r.datums.Pos < len(r.body.Data); {
		start := r.datums.Pos
		if err := r.datum(ctx, p); err != nil {
			return err
		}
		if r.datums.Pos == start {
			return badbody.Malformed("the schema's datums take no bytes, so the body cannot be made of them")
		}
	}
	return nil
}

// LastSchema is what the last header of an Avro message named. A schema that is missing is kept too, or each message
// of a batch would ask for it.
type LastSchema struct {
	header []byte
	plan   *plan
	err    error
}

// messages reads datums that each follow a header, which names their schema.
func (r *run) messages(ctx context.Context, magic string, headerSize int, find func(context.Context, []byte) (*plan, error)) error {
	last := r.body.LastSchema
	if last == nil {
		last = new(LastSchema)
	}
	for r.datums.Feed(r.body.Data); r.datums.Pos < len(r.body.Data); {
		header := r.datums.Take(int64(headerSize))
		if !hasPrefix(header, magic) {
			return badbody.Malformed("Avro message %d has no header: the body is cut off or corrupt, or its schema is another", r.count+1)
		}
		if string(header) != string(last.header) {
			last.header = header
			last.plan, last.err = find(ctx, header)
		}
		if last.err != nil {
			return last.err
		}
		if err := r.datum(ctx, last.plan); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) planByFingerprint(_ context.Context, header []byte) (*plan, error) {
	fingerprint := binary.LittleEndian.Uint64(header[len(avro.SingleObjectMagic):])
	if r.body.Schemas != nil {
		if schema, found := r.body.Schemas(fingerprint); found {
			return r.planFor(schema)
		}
	}
	return nil, badbody.Malformed("no schema has the fingerprint %016x; register it with POST /v1/schemas", fingerprint)
}

func (d *Decoder) planByRegistryID(ctx context.Context, header []byte) (*plan, error) {
	if p, found := d.registered.get(header); found {
		return p, nil
	}
	if d.registry == nil {
		return nil, badbody.Malformed("the body starts like a Confluent message, but the stream has no schema_registry; " +
			"set it, or name the schema of bare datums with ?schema=")
	}
	schemas, err := registry.Fetch(ctx, d.registry, binary.BigEndian.Uint32(header[len(avro.ConfluentMagic):]))
	if err != nil {
		return nil, err
	}
	return d.compileInto(&d.registered, header, schemas...)
}

func (d *Decoder) planFor(schema []byte) (*plan, error) {
	if p, found := d.plans.get(schema); found {
		return p, nil
	}
	return d.compileInto(&d.plans, schema, schema)
}

func (d *Decoder) compileInto(plans *cache[*plan], key []byte, schemas ...[]byte) (*plan, error) {
	schema, err := avro.Parse(schemas...)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, text := range schemas {
		size += len(text)
	}
	p := d.compile(schema)
	plans.put(key, p, size)
	return p, nil
}
