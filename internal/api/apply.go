package api

import "encoding/json"

// What a PUT does to a stream.
const (
	ApplyCreated   = "created"
	ApplyChanged   = "changed"
	ApplyUnchanged = "unchanged"
)

// Applied answers PUT /v1/streams/{s}?dry_run=true, which makes every check of a PUT and changes nothing.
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

// AppliedStream answers a PUT that is no dry run.
type AppliedStream struct {
	Stream
	Applied Applied `json:"applied"`
}
