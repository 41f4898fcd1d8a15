package intake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// plan is one generation of a stream, compiled for reading requests.
type plan struct {
	*catalog.Stream
	decoder  *codecs.Decoder
	captures []string
	// takesAnyTable is set until a stream of change events has taken its first row.
	takesAnyTable bool

	key                            []operand
	group, order, initial, maximum expression
}

// operand is literal text, or the value of a request attribute or else of a field.
type operand struct {
	literal   []byte
	name      string
	attribute string // empty if only the field counts
	capture   int    // its index in a record's captures; -1 for a literal
}

// expression is a template's operands.
type expression []operand

// Check says why a definition cannot work with its table, if it cannot.
func Check(s *catalog.Stream) error {
	_, err := compile(s)
	return err
}

func compile(s *catalog.Stream) (*plan, error) {
	p, definition := &plan{Stream: s}, s.Definition
	var err error
	if definition.HasManyTables() {
		p.decoder, err = codecs.NewRouter(definition)
		return p, err
	}
	p.group = p.template(definition.Group())
	if order := definition.EnforceOrder; order != nil {
		p.order = expression{p.named(order.Order)}
		p.initial, p.maximum = p.template(order.Initial), p.template(order.Maximum)
	}
	for _, name := range definition.Routing.Key {
		p.key = append(p.key, p.named(name))
	}
	if p.routesByPrimaryKey() {
		for _, name := range routingColumns(s) {
			p.key = append(p.key, operand{name: name, capture: p.capture(name)})
		}
	}
	if err := p.checkSequence(); err != nil {
		return nil, err
	}
	if s.SourceTable != "" && len(definition.Debezium.SourceTables) == 0 {
		definition = new(*definition)
		definition.Debezium.SourceTables = []string{patternEscapes.Replace(s.SourceTable)}
	}
	p.takesAnyTable = definition.Envelope == stream.Debezium && len(definition.Debezium.SourceTables) == 0
	if s.Parent != "" {
		for _, name := range codecs.ReadsAsField(s.Whole().Definition) {
			p.capture(name)
		}
	}
	p.decoder, err = codecs.NewDecoder(definition, s.Schema, p.captures)
	return p, err
}

func compileOrMisfit(s *catalog.Stream) (*plan, error) {
	p, err := compile(s)
	switch {
	case err == nil:
		return p, nil
	case s.Parent != "":
		return nil, fmt.Errorf("stream %q %w %q, so an admin must change one of them: %w", s.Parent, ErrMisfit, s.Definition.Table, err)
	}
	return nil, fmt.Errorf("stream %q %w, so an admin must change one of them: %w", s.Name, ErrMisfit, err)
}

// table is what errors call the table: nothing, unless it is one of many.
func (p *plan) table() string {
	_, table := catalog.SplitName(p.Name)
	return table
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// routingColumns lists the columns of the primary key that a retry gives the same values.
func routingColumns(s *catalog.Stream) (names []string) {
	timed := codecs.TimedColumns(s.Definition)
	for _, column := range s.Schema.Columns() {
		isTimed := slices.ContainsFunc(timed, func(name string) bool { return strings.EqualFold(name, column.Name) })
		if column.Key && !column.AutoIncrement && !isTimed {
			names = append(names, column.Name)
		}
	}
	return names
}

// CheckChange refuses a new definition under which other columns would route the records.
func CheckChange(current, next *catalog.Stream) error {
	if next.Definition.HasManyTables() {
		if (&plan{Stream: next}).routesByPrimaryKey() && !slices.Equal(timedColumns(current.Definition), timedColumns(next.Definition)) {
			return errors.New("which columns have ${gateway.time} can decide the routing, and so is fixed for the life of a stream of many tables")
		}
		return nil
	}
	before := *next
	before.Definition = current.Definition
	if (&plan{Stream: next}).routesByPrimaryKey() && !slices.Equal(routingColumns(&before), routingColumns(next)) {
		return errors.New("which key columns have ${gateway.time} decides the routing, and so is fixed for a stream's life: delete the stream and make it again")
	}
	return nil
}

func timedColumns(definition *stream.Definition) []string {
	return slices.Sorted(slices.Values(codecs.TimedColumns(definition)))
}

func (p *plan) routesByPrimaryKey() bool {
	routing := p.Definition.Routing
	return routing.Strategy == stream.ByKey && len(routing.Key) == 0 && !p.Definition.Grouped()
}

func (p *plan) capture(name string) int {
	if !slices.Contains(p.captures, name) {
		p.captures = append(p.captures, name)
	}
	return slices.Index(p.captures, name)
}

func (p *plan) named(name string) operand {
	// Header names have no case, so no attribute's name has.
	return operand{name: name, attribute: strings.ToLower(name), capture: p.capture(name)}
}

func (p *plan) template(template stream.Template) (operands expression) {
	pieces, _ := template.Pieces()
	for _, piece := range pieces {
		if piece.IsName {
			operands = append(operands, p.named(piece.Text))
		} else {
			operands = append(operands, operand{literal: []byte(piece.Text), capture: -1})
		}
	}
	return operands
}

func (p *plan) checkSequence() error {
	definition := p.Definition
	if definition.Sequence == nil {
		return nil
	}
	name := definition.Sequence.Column
	at, found := p.Schema.Index(name)
	if !found {
		return fmt.Errorf("sequence.column %q is not a column of table %q", name, definition.Table)
	}
	column := p.Schema.Columns()[at]
	makesRows := strings.HasPrefix(definition.Operation, "insert") || strings.HasPrefix(definition.Operation, "upsert")
	switch {
	case !slices.Contains([]kudu.Type{kudu.Int8, kudu.Int16, kudu.Int32, kudu.Int64}, column.Type):
		return fmt.Errorf("sequence.column %q is a %s; it must be an integer column", name, column.Type)
	case column.AutoIncrement:
		return fmt.Errorf("sequence.column %q is auto-incrementing, so Kudu fills it itself", name)
	case slices.ContainsFunc(p.captures, func(capture string) bool { return strings.EqualFold(capture, name) }):
		return fmt.Errorf("sequence.column %q is filled after routing and ordering, so it cannot take part in them", name)
	case column.Key && (!makesRows || definition.Envelope != "" || definition.OperationField != ""):
		return errors.New("sequence.column is part of the key, so every record makes a new row: only inserts and upserts can work")
	}
	if err := kudu.NewRowBuilder(p.Schema).SetInt(at, definition.Sequence.Start); err != nil {
		return fmt.Errorf("sequence.start does not fit: %w", err)
	}
	return nil
}

// bind returns the operands with a request's attributes put in.
func bind(operands []operand, attributes map[string]string) expression {
	if len(attributes) == 0 {
		return operands
	}
	bound := slices.Clone(operands)
	for i, t := range bound {
		if value, given := attributes[t.attribute]; given && t.attribute != "" {
			bound[i].literal, bound[i].capture = []byte(value), -1
		}
	}
	return bound
}

func (t *operand) value(captures [][]byte) []byte {
	if t.capture < 0 {
		return t.literal
	}
	return captures[t.capture]
}

// constant reports whether the expression reads no field.
func (e expression) constant() bool {
	return !slices.ContainsFunc(e, func(t operand) bool { return t.capture >= 0 })
}

// append adds the expression's text to buffer, or names a value that is absent.
func (e expression) append(buffer []byte, captures [][]byte) (text []byte, absent string) {
	for i := range e {
		value := e[i].value(captures)
		if value == nil && e[i].capture >= 0 {
			absent = e[i].name
		}
		buffer = append(buffer, value...)
	}
	return buffer, absent
}
