package stream

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// FileAttribute is the request attribute in which the directory source and `gateway load` give a file's name.
const FileAttribute = "source.file"

// Computed is what `set` gives a column: a template, or else an expression in CEL.
type Computed struct {
	Template Template
	Expr     string
}

type expression struct {
	Expr string `json:"expr"`
}

// UnmarshalJSON takes text, a number, a boolean or {"expr": "..."}.
func (c *Computed) UnmarshalJSON(data []byte) error {
	var e expression
	switch {
	case !strings.ContainsRune("{[n", rune(data[0])):
		*c = Computed{Template: Template(scalarText(data))}
	case DecodeStrict(data, &e) == nil && strings.TrimSpace(e.Expr) != "":
		*c = Computed{Expr: e.Expr}
	default:
		return fmt.Errorf(`set has the value %.64s; give a constant, a template such as "${site}", or {"expr": "record.a + 1"}`, data)
	}
	return nil
}

// MarshalJSON is the reverse of UnmarshalJSON.
func (c Computed) MarshalJSON() ([]byte, error) {
	if c.Expr != "" {
		return json.Marshal(expression{c.Expr})
	}
	return c.Template.MarshalJSON()
}

// Shapes reports whether the stream computes columns or leaves records out.
func (d *Definition) Shapes() bool { return len(d.Set) > 0 || d.Where != "" }

// Reads reports whether the stream may have a use for a request attribute. It does not parse expressions, and so
// errs towards yes for them.
func (d *Definition) Reads(attribute string) bool {
	names, expressions := append(d.PlacingFields(), Template(d.Table).Names()...), d.Where
	for _, computed := range d.Set {
		names, expressions = append(names, computed.Template.Names()...), expressions+" "+computed.Expr
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, attribute) }) ||
		strings.Contains(strings.ToLower(expressions), strings.ToLower(attribute))
}

func (d *Definition) validateShaping() error {
	for _, column := range slices.Sorted(maps.Keys(d.Set)) {
		if err := checkTemplate("set."+column, d.Set[column].Template); err != nil {
			return fmt.Errorf(`%w; for more than that, write {"expr": "..."}`, err)
		}
		if text := d.Set[column].Template; bareCall.MatchString(string(text)) {
			return fmt.Errorf(`set.%s would store the text %q in every row; write ${gateway.time} for the time, ${gateway.id} for an id, `+
				`or {"expr": "..."}, in which quotes make text`, column, text)
		}
	}
	if strings.Contains(d.Where, "${") {
		return errors.New(`where is an expression, not a template: write record.name for a field and attr.name for an attribute`)
	}
	return d.checkPaths()
}

var (
	bareCall = regexp.MustCompile(`^\w+\(\)$|^record\.\w`)
	// A CSV heading may be "Weight(kg)", so a call with arguments counts only if it has a function's usual name.
	notAPath = regexp.MustCompile(`(?i)\$\{|^\w+\(\)$|^'.*'$|^(\$\.|/)\w|^(cast|coalesce|concat|format|lower|now|replace|substr|substring|` +
		`to_?date|to_?lower_?case|to_?string|to_?timestamp|to_?upper_?case|trim|upper|uuid)\(.*\)$`)
)

// checkPaths refuses what looks like a computation under columns, where no record would have such a field.
func (d *Definition) checkPaths() error {
	for _, column := range slices.Sorted(maps.Keys(d.Columns)) {
		if path := d.Columns[column]; notAPath.MatchString(path) {
			return fmt.Errorf("columns.%s is %q, but columns takes only a field's path, such as tags.device or tags.0; "+
				"for a constant, an attribute, the time or an expression, use set", column, path)
		}
	}
	return nil
}
