// Package streamfile reads stream definitions from YAML and JSON files.
package streamfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const maxFileBytes = 4 << 20

var startsAsJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// slips are the usual causes of YAML's errors, which name none of them.
var slips = []struct {
	sign *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`[{\[,][^"'\n]*\$\{`), `needs its template in quotes, as it is inside { } or [ ]: "${name}"`},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)(:|^ *)\x{a0}`), "has a no-break space; use a plain one"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^[ \t]*//`), "is a // comment, which neither JSON nor YAML has"},
}

func withHint(err error, text []byte) error {
	for _, slip := range slips {
		if at := slip.sign.FindIndex(text); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, lineAt(text, at[0]), slip.hint)
		}
	}
	return err
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// Document is one well-formed stream.
type Document struct {
	Name       string // empty if the file gives none
	Definition []byte // JSON
}

// Read returns the streams of a file: YAML documents or JSON values, each one
// stream or a list of them. It takes what `stream show` and `stream list` print.
func Read(file io.Reader) ([]Document, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("a file of streams can have at most %s", stream.Size(maxFileBytes))
	}
	parse := yamlValues
	if startsAsJSON.Match(text) {
		parse = jsonValues
	}
	values, err := parse(text)
	if err != nil {
		return nil, err
	}
	values = flatten(values)
	if len(values) == 0 {
		return nil, errors.New("it defines no stream; the shortest definition is `table: NAME`")
	}
	documents := make([]Document, len(values))
	for i, value := range values {
		documents[i], err = documentOf(value)
		if err != nil && len(values) > 1 {
			err = fmt.Errorf("stream %d of %d: %w", i+1, len(values), err)
		}
		if err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func jsonValues(text []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		value, err := decoder.ReadValue()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, fmt.Errorf("line %d is not valid JSON: %w", lineAt(text, int(syntax.ByteOffset)), syntax.Err)
		}
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil {
			return nil, err
		}
		values = append(values, json.RawMessage(value.Clone()))
	}
}

func yamlValues(text []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		err := decoder.Decode(&node)
		switch {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, withHint(err, text)
		}
		keepAsText(&node)
		var value any
		if err := node.Decode(&value); err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("line %d: this document has no JSON form: %w", node.Line, err)
		}
		values = append(values, encoded)
	}
}

// keepAsText stops YAML from taking keys and dates for anything but text. That
// includes both words of the CSV setting `null: NULL`, and a name like 007.
func keepAsText(node *yaml.Node) {
	const text = "!!str"
	if node.Tag == "!!timestamp" {
		node.Tag = text
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
			key := node.Content[i-i%2].Value
			if i%2 == 0 || key == "null" || key == "name" || key == "table" {
				child.Tag = text
			}
		}
		keepAsText(child)
	}
}

// flatten opens lists, bare or under "streams".
func flatten(values []json.RawMessage) []json.RawMessage {
	var flat []json.RawMessage
	for _, value := range values {
		var wrapper map[string]json.RawMessage
		list := value
		if json.Unmarshal(value, &wrapper) == nil && len(wrapper) == 1 {
			list = wrapper["streams"]
		}
		var elements []json.RawMessage
		if json.Unmarshal(list, &elements) != nil {
			elements = []json.RawMessage{value}
		}
		flat = append(flat, elements...)
	}
	return flat
}

func documentOf(value json.RawMessage) (document Document, err error) {
	var keys map[string]json.RawMessage
	if json.Unmarshal(value, &keys) != nil {
		return document, fmt.Errorf("a stream is a set of keys such as `table: NAME`, not %.60s", value)
	}
	if name, given := keys["name"]; given && json.Unmarshal(name, &document.Name) != nil {
		return document, fmt.Errorf("name must be text, not %.60s", name)
	}
	delete(keys, "name")
	delete(keys, "status")
	if document.Definition, err = json.Marshal(keys); err != nil {
		return document, err
	}
	_, err = stream.Parse(document.Definition)
	return document, err
}
