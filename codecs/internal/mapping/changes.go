package mapping

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// placeholder is what Debezium writes for a large value that did not change, and that the database did not log.
const placeholder = "__debezium_unavailable_value"

// placeholders holds its forms: in text, in each of binary.handling.mode's, in a map, and in arrays of those, of
// UUIDs, of integers and of dates.
var placeholders = func() map[string]bool {
	var codes []int
	var days []string
	for _, c := range placeholder {
		codes, days = append(codes, int(c)), append(days, time.Unix(86400*int64(c), 0).UTC().Format(time.DateOnly))
	}
	integers, _ := json.Marshal(codes)
	dates, _ := json.Marshal(days)
	quoted := strconv.Quote(placeholder)
	const id = "b68a35a7-17ad-35b3-af2a-ae46edb4545a" // Java's name-based UUID of it
	forms := map[string]bool{string(integers): true, string(dates): true, "{" + quoted + ":" + quoted + "}": true, `["` + id + `"]`: true}
	for _, text := range []string{placeholder, base64.StdEncoding.EncodeToString([]byte(placeholder)), hex.EncodeToString([]byte(placeholder))} {
		forms[text], forms[`["`+text+`"]`] = true, true
	}
	return forms
}()

// IsPlaceholder reports whether a value stands for one that Debezium left out.
func (f *Frame) IsPlaceholder(v *value.Value) bool {
	text := v.Bytes
	if v.Kind < value.Text || v.Kind > value.Bytes || len(text) < len(placeholder) || len(text) > 64*len(placeholder) {
		return false
	}
	if v.Kind == value.Nested {
		kept := len(f.text)
		f.text, _ = f.scanner.AppendCompact(f.text, text)
		text, f.text = f.text[kept:], f.text[:kept]
	}
	return placeholders[string(text)]
}

// Withhold notes that a field did not change, and that the record does not have its value.
func (f *Frame) Withhold(field *Node) {
	for _, t := range field.targets {
		f.withheld = append(f.withheld, t.slot)
	}
	for _, child := range field.children {
		f.Withhold(child)
	}
}

// findPlaceholders serves events that were flattened, which come as any other record does.
func (f *Frame) findPlaceholders() {
	for slot := range f.Slots {
		if v := &f.Slots[slot]; f.IsPlaceholder(v) {
			v.Kind, f.withheld = value.Absent, append(f.withheld, slot)
		}
	}
}

// keepWithheld makes the record an update. An upsert would make the row if an earlier event had failed, with NULL for those values.
func (f *Frame) keepWithheld() {
	switch {
	case f.Op >= kudu.Update:
	case f.IsNew || f.Op == kudu.Insert || f.Op == kudu.InsertIgnore:
		f.RefuseIfWithheld()
	default:
		f.Op = kudu.Update
	}
}

// RefuseIfWithheld is for a record that would make a new row.
func (f *Frame) RefuseIfWithheld() {
	if len(f.withheld) > 0 {
		f.refuseColumn(verdict.CodeInvalidValue, slices.Min(f.withheld), "the row is new or its key changed, but Debezium left out this value; "+
			"have the source log whole rows (REPLICA IDENTITY FULL), and write the row again there")
	}
}
