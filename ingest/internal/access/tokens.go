// Package access says who a request is from and what they may do.
package access

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/reload"
)

// The roles. Read includes Monitor, and Admin includes all.
const (
	Write   = "write"
	Monitor = "monitor"
	Read    = "read"
	Admin   = "admin"
)

// Caller is the holder of a token.
type Caller struct {
	Name    string
	Roles   []string
	Streams []string // that the write role covers; none: all
}

// Anyone is the caller on a node without tokens.
var Anyone = &Caller{Name: "anonymous", Roles: []string{Admin}}

// Has reports whether the caller has a role, for some stream at least.
func (c *Caller) Has(role string) bool {
	return slices.Contains(c.Roles, role) || slices.Contains(c.Roles, Admin) || role == Monitor && slices.Contains(c.Roles, Read)
}

// MayWrite reports whether the caller may send records to a stream.
func (c *Caller) MayWrite(name string) bool {
	return c.Has(Write) && (c.Streams == nil || slices.Contains(c.Streams, name))
}

// MayRead reports whether the caller may see what became of a stream's records.
func (c *Caller) MayRead(name string) bool { return c.Has(Read) || c.MayWrite(name) }

type callers map[[sha256.Size]byte]*Caller

// Tokens follows a tokens file.
type Tokens struct {
	file *reload.Value[callers]
}

// Load reads a tokens file.
func Load(path string, logger *slog.Logger) (*Tokens, error) {
	file, err := reload.New(logger, func(contents [][]byte) (callers, error) { return parse(contents[0]) }, path)
	if err != nil {
		return nil, fmt.Errorf("--tokens-file: %w", err)
	}
	return &Tokens{file: file}, nil
}

// Find returns the holder of a token, or nil. Looking up a hash tells a timer nothing about the tokens.
func (t *Tokens) Find(token string) *Caller { return t.file.Get()[sha256.Sum256([]byte(token))] }
