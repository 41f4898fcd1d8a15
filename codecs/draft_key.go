package codecs

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
)

// KeyFields names the fields of the record's own key: those of a change event's member `key`, or else of its Kafka
// message's key. A key of plain text or of one bare value names none. The error is that of a schema registry which did not answer.
func (r *Record) KeyFields(ctx context.Context) ([]string, error) {
	fields, err := r.run.keyFields(ctx)
	if r.run.debezium {
		r.run.envelope.keyFields = slices.Clone(fields) // for its dead letter
	}
	return fields, err
}

func (r *run) keyFields(ctx context.Context) ([]string, error) {
	key := r.body.Key
	var p *plan
	var err error
	switch {
	case r.debezium && r.envelope.key != nil:
		return memberNames(r.envelope.key), nil
	case hasPrefix(key, avro.SingleObjectMagic) && len(key) >= singleObjectHeader:
		p, err = r.planByFingerprint(ctx, key[:singleObjectHeader])
	case hasPrefix(key, avro.ConfluentMagic) && len(key) > confluentHeader:
		p, err = r.planByRegistryID(ctx, key[:confluentHeader])
	case json.Valid(key):
		if payload := valueAt(key, "payload"); payload != nil && valueAt(key, "schema") != nil {
			key = payload
		}
		return memberNames(key), nil
	}
	// A binary number may start as an Avro message does, so a schema that is not found is no fault.
	if p == nil {
		if BlamesInput(err) {
			err = nil
		}
		return nil, err
	}
	var names []string
	for _, field := range avroFields(p.schema) {
		names = append(names, field.Name)
	}
	return names, nil
}

func memberNames(object []byte) (names []string) {
	var in jsonscan.Scanner
	if in.Reset(object, deepestLimit); in.Peek() != '{' {
		return nil
	}
	for more := in.Enter(); more && len(names) < maxFields; more = in.Next('}') {
		names = append(names, string(in.Name()))
		in.Value()
	}
	return names
}
