package api

// SourceStatus is what a stream's directory source is doing.
type SourceStatus struct {
	File         string `json:"file,omitempty"`
	Loaded       int    `json:"files_loaded"`
	SetAside     int    `json:"files_set_aside"`
	LastSetAside string `json:"last_set_aside,omitempty"` // its name and the reason
	Error        string `json:"error,omitempty"`
}
