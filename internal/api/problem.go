// Package api holds the JSON shapes of the gateway's routes.
package api

import (
	"fmt"
	"net/http"
)

// Problem is a whole-request error, sent as application/problem+json (RFC 9457).
type Problem struct {
	Title  string        `json:"title"`
	Status int           `json:"status"`
	Detail string        `json:"detail"`
	Batch  string        `json:"batch,omitempty"`  // with a write's 503: the key to send it again with
	Errors []RecordError `json:"errors,omitempty"` // with on_invalid: reject
}

// NewProblem makes a problem whose detail names the cause and the remedy.
func NewProblem(status int, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

// Problemf is NewProblem with a formatted detail.
func Problemf(status int, format string, args ...any) *Problem {
	return NewProblem(status, fmt.Sprintf(format, args...))
}

func (p *Problem) Error() string { return p.Detail }
