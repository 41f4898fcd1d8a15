package codecs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// readKey compares the key of the event's table with Kudu's, if the event or its Kafka message names that.
func (r *run) readKey(ctx context.Context) (err error) {
	e := &r.envelope
	if e.keyFields, err = r.keyFields(ctx); err != nil || e.keyFields == nil {
		return err
	}
	e.keyFit = r.layout.FitOf(e.keyFields)
	return nil
}

// checkKey refuses an event whose table no longer has the key that Kudu's was made with. Two of its rows could then be one in Kudu.
func (r *run) checkKey() {
	e, columns := &r.envelope, r.layout.Columns()
	if r.frame.Skip || len(columns) == 0 || columns[0].Comment != followsKey {
		return
	}
	isOutside := func(field string) bool {
		col := r.layout.ColumnOf([]byte(field))
		return col < 0 || !columns[col].Key
	}
	if e.keyChanged = string(e.key) == "null" || slices.ContainsFunc(e.keyFields, isOutside); !e.keyChanged {
		return
	}
	var key []string
	for _, column := range columns {
		if column.Key {
			key = append(key, column.Name)
		}
	}
	r.frame.Problem.Code, r.frame.NewColumns = "", nil
	r.frame.Refuse(verdict.CodeInvalidRecord, "", fmt.Sprintf("the source's key is now %s, but Kudu cannot change the key %s; %s",
		badbody.Quote(strings.Join(e.keyFields, ", ")), badbody.Quote(strings.Join(key, ", ")), makeAnew))
}

// updateOperation returns the operation for the row after an update. If Kudu's key has a column that the source's lacks,
// and the old row was not logged, an upsert would leave that row beside the new one. An update finds no row then, and says so.
func (r *run) updateOperation() kudu.Op {
	e := &r.envelope
	if e.oldKey.Op == kudu.Delete { // its zeros may stand for values that were not logged
		e.oldKey.Row = nil
	}
	if e.oldKey.Row == nil && !e.oldKey.Skip && r.layout.MayMove(e.keyFit) {
		return kudu.Update
	}
	return kudu.Upsert
}

// withKey gives a dead letter the names of its Kafka message's key, since a replay has no message.
func (e *envelope) withKey(event []byte) []byte {
	if e.key != nil || e.keyFields == nil || !hasPrefix(event, "{") {
		return event
	}
	// The member goes last, since a letter's origin must stay first.
	out := bytes.Clone(event[:bytes.LastIndexByte(event, '}')])
	out = append(out, `,"key":{`...)
	for _, name := range e.keyFields {
		quoted, _ := json.Marshal(name) // a string always can be
		out = append(append(out, quoted...), ":null,"...)
	}
	return append(out[:len(out)-1], "}}"...)
}
