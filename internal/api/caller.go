package api

// Caller answers GET /v1/whoami with the token's entry in the tokens file.
type Caller struct {
	Name      string   `json:"name"`
	Roles     []string `json:"roles"`
	Streams   []string `json:"streams,omitempty"`   // that the write role covers; none: all
	Anonymous bool     `json:"anonymous,omitempty"` // the node has no tokens, so everyone is an admin
}
