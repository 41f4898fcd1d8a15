package access

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const minTokenLength = 16

var (
	tokenPattern = regexp.MustCompile(`^[!-~]*$`)
	linePattern  = regexp.MustCompile(`line \d+`)
)

// fields is a YAML mapping. Its values keep their text, so a token of digits is not rounded.
type fields map[string]yaml.Node

// parse never quotes text that is long enough to be a token, but for an entry's name.
func parse(data []byte) (callers, error) {
	var file fields
	var entries []fields
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is not YAML or JSON with a list under tokens", cmp.Or(linePattern.FindString(err.Error()), "the file"))
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("the file holds more than one YAML document")
	}
	if err := cmp.Or(file.allow("tokens"), read(file, "tokens", "a list of entries", &entries)); err != nil {
		return nil, err
	}
	if entries == nil {
		return nil, errors.New("the file has no list under tokens; to refuse everyone, write `tokens: []`")
	}
	all := callers{}
	for i, entry := range entries {
		caller, callerErr := entry.caller()
		hash, hashErr := entry.hash()
		err := cmp.Or(entry.allow("name", "token", "sha256", "roles", "streams"), callerErr, hashErr)
		if err == nil && all[hash] != nil {
			err = fmt.Errorf("it has the same token as %q", all[hash].Name)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d (%q): %w", i+1, caller.Name, err)
		}
		all[hash] = caller
	}
	return all, nil
}

func quoteUnlessSecret(text string) string {
	if len(text) >= minTokenLength {
		return "(not shown, as it may be a token)"
	}
	return fmt.Sprintf("%q", text)
}

func (f fields) allow(known ...string) error {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("line %d: unknown key %s; use %s", f[key].Line, quoteUnlessSecret(key), strings.Join(known, ", "))
		}
	}
	return nil
}

// read refuses a key without a value: a bare `streams:` must not mean every stream.
func read[T any](f fields, key, expected string, into *T) error {
	if value, given := f[key]; given && (value.ShortTag() == "!!null" || value.Decode(into) != nil) {
		return fmt.Errorf("line %d: %s must be %s", value.Line, key, expected)
	}
	return nil
}

func (f fields) hash() (hash [sha256.Size]byte, err error) {
	var token, digits string
	if err := cmp.Or(read(f, "token", "text", &token), read(f, "sha256", "text", &digits)); err != nil {
		return hash, err
	}
	switch given, err := hex.DecodeString(digits); {
	case (token == "") == (digits == ""):
		return hash, errors.New("give either token or sha256")
	case token != "" && (len(token) < minTokenLength || !tokenPattern.MatchString(token)):
		return hash, fmt.Errorf("a token needs at least %d ASCII characters and no spaces; try `openssl rand -hex 24`", minTokenLength)
	case token != "":
		return sha256.Sum256([]byte(token)), nil
	case err != nil || len(given) != sha256.Size:
		return hash, errors.New("sha256 must be 64 hexadecimal digits")
	case [sha256.Size]byte(given) == sha256.Sum256(nil):
		return hash, errors.New("sha256 is that of an empty token, which would let anyone in")
	default:
		return [sha256.Size]byte(given), nil
	}
}

func (f fields) caller() (*Caller, error) {
	c := &Caller{}
	err := cmp.Or(read(f, "name", "text", &c.Name),
		read(f, "roles", "a list such as [write]", &c.Roles), read(f, "streams", "a list such as [orders]", &c.Streams))
	return c, cmp.Or(err, c.check())
}

func (c *Caller) check() error {
	for _, role := range c.Roles {
		if !slices.Contains([]string{Write, Monitor, Read, Admin}, role) {
			return fmt.Errorf("unknown role %s; use write, monitor, read or admin", quoteUnlessSecret(role))
		}
	}
	switch {
	case c.Name == "" || len(c.Roles) == 0:
		return errors.New("it needs a name and roles")
	case c.Streams == nil:
	case c.Has(Admin) || !c.Has(Write):
		return errors.New("streams limits the write role only, so it needs that role and not admin")
	case len(c.Streams) == 0 || slices.ContainsFunc(c.Streams, func(name string) bool { return stream.CheckName(name) != nil }):
		return errors.New("streams must list exact names of streams; leave it out to allow all")
	}
	return nil
}
