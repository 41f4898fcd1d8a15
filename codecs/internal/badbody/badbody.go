// Package badbody holds the errors that refuse a whole body.
package badbody

import (
	"errors"
	"fmt"
)

// The kinds of refusal, which package codecs exports and explains.
var (
	ErrMalformed   = errors.New("malformed body")
	ErrTooLarge    = errors.New("body too large")
	ErrUnsupported = errors.New("unsupported body")
	ErrUnavailable = errors.New("schema registry unavailable")
)

// refusal matches its kind without repeating it in the message, which users read.
type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }

// Malformed returns an ErrMalformed.
func Malformed(format string, args ...any) error {
	return &refusal{ErrMalformed, fmt.Sprintf(format, args...)}
}

// TooLarge returns an ErrTooLarge.
func TooLarge(format string, args ...any) error {
	return &refusal{ErrTooLarge, fmt.Sprintf(format, args...)}
}

// Unsupported returns an ErrUnsupported.
func Unsupported(format string, args ...any) error {
	return &refusal{ErrUnsupported, fmt.Sprintf(format, args...)}
}

// Unavailable returns an ErrUnavailable.
func Unavailable(format string, args ...any) error {
	return &refusal{ErrUnavailable, fmt.Sprintf(format, args...)}
}

// Quote makes a user's text fit for a message: quoted, escaped and short.
func Quote[T string | []byte](text T) string {
	const most = 64
	if len(text) > most {
		return fmt.Sprintf("%q...", string(text[:most]))
	}
	return fmt.Sprintf("%q", string(text))
}
