// Package access says who a request is from and what they may do.
package access

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/kudugateway/kudu-gateway/internal/reload"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// The roles. Admin includes the other two.
const (
	Write = "write"
	Read  = "read"
	Admin = "admin"
)

const minTokenLength = 16

// Caller is the holder of a token.
type Caller struct {
	Name    string   `json:"name"`
	Roles   []string `json:"roles"`
	Streams []string `json:"streams"` // that the write role covers; none: all
}

// Anyone is the caller on a node without tokens.
var Anyone = &Caller{Name: "anonymous", Roles: []string{Admin}}

// Has reports whether the caller has a role, for some stream at least.
func (c *Caller) Has(role string) bool {
	return slices.Contains(c.Roles, role) || slices.Contains(c.Roles, Admin)
}

// MayWrite reports whether the caller may send records to a stream.
func (c *Caller) MayWrite(name string) bool {
	return c.Has(Write) && (c.Streams == nil || slices.Contains(c.Streams, name))
}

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

type entry struct {
	Caller
	Token  string `json:"token"`
	SHA256 string `json:"sha256"`
}

// parse quotes nothing from the file but names and roles, since any other text may be a secret.
func parse(data []byte) (callers, error) {
	var file struct {
		Tokens []entry `json:"tokens"`
	}
	if yaml.UnmarshalStrict(data, &file) != nil || len(file.Tokens) == 0 {
		return nil, errors.New("expected YAML or JSON with a list under tokens, " +
			"whose entries have only the keys name, token or sha256, roles and streams")
	}
	all := callers{}
	for i := range file.Tokens {
		e := &file.Tokens[i]
		hash, err := e.hash()
		if err = cmp.Or(err, e.check()); err == nil && all[hash] != nil {
			err = fmt.Errorf("it has the same token as %q", all[hash].Name)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d (%q): %w", i+1, e.Name, err)
		}
		all[hash] = &e.Caller
	}
	return all, nil
}

func (e *entry) hash() (hash [sha256.Size]byte, err error) {
	switch given, err := hex.DecodeString(e.SHA256); {
	case (e.Token == "") == (e.SHA256 == ""):
		return hash, errors.New("give either token or sha256")
	case e.Token == "" && (err != nil || len(given) != sha256.Size):
		return hash, errors.New("sha256 must be 64 hexadecimal digits")
	case e.Token == "":
		return [sha256.Size]byte(given), nil
	case len(e.Token) < minTokenLength || strings.ContainsFunc(e.Token, unicode.IsSpace):
		return hash, fmt.Errorf("a token needs at least %d characters and no spaces; try `openssl rand -hex 24`", minTokenLength)
	}
	return sha256.Sum256([]byte(e.Token)), nil
}

func (c *Caller) check() error {
	switch {
	case c.Name == "" || len(c.Roles) == 0:
		return errors.New("it needs a name and roles")
	case c.Streams != nil && (c.Has(Admin) || !c.Has(Write)):
		return errors.New("streams limits the write role only, so it needs that role and not admin")
	}
	for _, role := range c.Roles {
		if err := stream.OneOf("a role", role, Write, Read, Admin); err != nil {
			return err
		}
	}
	return nil
}
