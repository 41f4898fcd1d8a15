package stream

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Template is text in which ${name} stands for a request attribute or, when the
// request has none of that name, a field of the record.
type Template string

// Piece is a run of literal text or one ${name}.
type Piece struct {
	Text   string
	IsName bool
}

// UnmarshalJSON takes a string or a number.
func (t *Template) UnmarshalJSON(data []byte) error {
	if data[0] == '{' || data[0] == '[' {
		return badValue[Template](data)
	}
	*t = Template(scalarText(data))
	return nil
}

// MarshalJSON writes a whole number as one, if a JavaScript client can keep it exact.
func (t Template) MarshalJSON() ([]byte, error) {
	if number, err := strconv.ParseInt(string(t), 10, 53); err == nil && strconv.FormatInt(number, 10) == string(t) {
		return []byte(t), nil
	}
	return json.Marshal(string(t))
}

// Pieces splits the template.
func (t Template) Pieces() ([]Piece, error) {
	var pieces []Piece
	for rest := string(t); rest != ""; {
		literal, after, found := strings.Cut(rest, "${")
		if literal != "" {
			pieces = append(pieces, Piece{Text: literal})
		}
		if !found {
			break
		}
		name, tail, closed := strings.Cut(after, "}")
		if !closed || name == "" {
			return nil, fmt.Errorf("%q has a ${ without a name and a closing }", t)
		}
		if strings.Contains(name, "${") || strings.HasSuffix(name, ")") && strings.Contains(name, ":") {
			return nil, fmt.Errorf("%q: only plain ${name} is supported, without functions or nesting", t)
		}
		pieces, rest = append(pieces, Piece{Text: name, IsName: true}), tail
	}
	return pieces, nil
}

// Names lists the attributes or fields that a valid template reads.
func (t Template) Names() []string {
	pieces, _ := t.Pieces()
	var names []string
	for _, piece := range pieces {
		if piece.IsName {
			names = append(names, piece.Text)
		}
	}
	return names
}
