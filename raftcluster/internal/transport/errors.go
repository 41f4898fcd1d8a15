// Package transport carries the Raft groups' messages and forwarded requests over one TCP port.
// A connection opens with a versioned handshake and then multiplexes calls as frames.
package transport

import (
	"errors"
	"fmt"
)

// These errors keep their identity from node to node.
var (
	ErrNotOwner    = errors.New("this node does not own the partition")
	ErrUnavailable = errors.New("cluster unavailable")
	ErrConflict    = errors.New("conflict")
	ErrUnknownNode = errors.New("unknown node")
	ErrInvalid     = errors.New("invalid request")
)

// An error's code on the wire is its position here plus one, so only append.
var sharedErrors = []error{ErrNotOwner, ErrUnavailable, ErrConflict, ErrUnknownNode, ErrInvalid}

var (
	// ErrLink marks a call that got no answer. The other node may have acted on it.
	ErrLink = errors.New("no answer")
	// ErrIncompatible marks an address at which no node listens that this one can work with.
	ErrIncompatible = errors.New("incompatible peer")
)

func linkError(cause error) error { return fmt.Errorf("%w: %w", ErrLink, cause) }

// StrangerError says that another node than the one wanted answered at an address.
type StrangerError struct {
	Hello    Hello
	Expected string // the cluster
}

func (e *StrangerError) Error() string {
	return fmt.Sprintf("node %q answered, with another data directory than expected", e.Hello.Name)
}

type remoteError struct {
	kind    error
	message string
}

func (e *remoteError) Error() string { return e.message }
func (e *remoteError) Unwrap() error { return e.kind }

func encodeError(err error) []byte {
	code := 0
	for i, shared := range sharedErrors {
		if errors.Is(err, shared) {
			code = i + 1
			break
		}
	}
	return append([]byte{byte(code)}, err.Error()...)
}

func decodeError(body []byte) error {
	if len(body) == 0 {
		return errors.New("the other node failed without a reason")
	}
	err := &remoteError{message: string(body[1:])}
	if code := int(body[0]); code > 0 && code <= len(sharedErrors) {
		err.kind = sharedErrors[code-1]
	}
	return err
}
