package api

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// What a PUT does to a stream.
const (
	ApplyCreated   = "created"
	ApplyChanged   = "changed"
	ApplyUnchanged = "unchanged"
)

// Applied answers PUT /v1/streams/{s}?dry_run=true, which makes every check of a PUT and changes nothing.
// The answer to a real PUT has it in its status.
type Applied struct {
	Result  string   `json:"result"`
	Changes []Change `json:"changes"` // by setting; empty unless Result is ApplyChanged
}

// Change is one setting that differs. Secrets are masked in both values, so they can be equal.
type Change struct {
	Setting string          `json:"setting"`        // such as "flush.mode"
	From    json.RawMessage `json:"from,omitempty"` // absent if it was not set
	To      json.RawMessage `json:"to,omitempty"`   // absent if it is no longer set
}

// String gives the change on one line.
func (c Change) String() string {
	if bytes.Equal(c.From, c.To) {
		return c.Setting + ": its secret changes"
	}
	return c.Setting + ": " + valueText(c.From) + " -> " + valueText(c.To)
}

func valueText(value json.RawMessage) string {
	if len(value) == 0 {
		return "(not set)"
	}
	text := jsontext.Value(bytes.Clone(value))
	_ = text.Format() // undoes the escapes of <, > and &; on an error the text stays as it is
	return string(text)
}
