package codecs

import (
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// tombstone reads a Kafka message's key as the one record of a delete.
func (r *run) tombstone(ctx context.Context) error {
	key := r.body.Key
	switch {
	case key == nil:
		return badbody.Malformed("the tombstone has no key, so it names no row")
	case hasPrefix(key, avro.SingleObjectMagic), hasPrefix(key, avro.ConfluentMagic):
		r.body.Data = key
		return avroFormat{}.decode(ctx, r, media{})
	case !utf8.Valid(key):
		return badbody.Malformed("the tombstone's key is not Avro, JSON or text")
	case !json.Valid(key) || key[0] != '{' && key[0] != '"':
		key = rowjson.AppendString(nil, key)
	}
	r.json.Reset(key, r.body.Limits.MaxDepth)
	return r.jsonRecord(ctx)
}

// bareKey reads a tombstone's key that is one value, and so names no field.
func (r *run) bareKey(ctx context.Context) error {
	in, start := &r.json, r.json.Pos
	var v value.Value
	readJSON(in, &v)
	r.raw = in.Data[start:in.Pos]
	switch fields := r.layout.KeyFields(); {
	case r.routing != nil || len(fields) == 0: // the attributes give the table, or all of the key
	case len(fields) == 1 && r.layout.Root.Child([]byte(fields[0])) != nil:
		r.frame.Put(r.layout.Root.Child([]byte(fields[0])), &v)
	default:
		r.frame.Refuse(verdict.CodeMissingColumn, "", "the tombstone's key is one value, but the table's key needs a record with its fields")
	}
	r.frame.Build(r.op)
	return r.deliver(ctx, r.frame)
}
