package kudu

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
)

const (
	maxPrecision     = 38
	maxVarcharLength = 65535
	schemaVersion    = 1
)

// Column describes one column of a table.
type Column struct {
	ID            int32 // given by Kudu; survives a rename and is never reused
	Name          string
	Type          Type
	Key           bool
	Nullable      bool
	Immutable     bool
	AutoIncrement bool
	Precision     int    // of a Decimal
	Scale         int    // of a Decimal
	Length        int    // of a Varchar, in characters
	Default       []byte // a cell, as from RowBuilder.Cell; nil for none
	Comment       string
}

// width is the size of the column's cells, or 0 if it varies.
func (c *Column) width() int {
	switch c.Type {
	case Bool, Int8:
		return 1
	case Int16:
		return 2
	case Int32, Float, Date:
		return 4
	case Int64, Double, Timestamp:
		return 8
	case Decimal:
		return decimalWidth(c.Precision)
	default:
		return 0
	}
}

func (c *Column) validate() error {
	switch {
	case c.Name == "":
		return errors.New("kudu: a column has no name")
	case !utf8.ValidString(c.Name) || !utf8.ValidString(c.Comment):
		return c.refuse("its name and comment must be valid UTF-8")
	case !c.Type.valid():
		return c.refuse("%s is not a column type", c.Type)
	case c.Key && c.Nullable:
		return c.refuse("a key column cannot be nullable")
	case c.AutoIncrement && (!c.Key || c.Type != Int64):
		return c.refuse("an auto-incrementing column must be an INT64 key column")
	case c.Type == Decimal && (c.Precision < 1 || c.Precision > maxPrecision || c.Scale < 0 || c.Scale > c.Precision):
		return c.refuse("DECIMAL(%d,%d) needs a precision from 1 to %d and a scale from 0 to the precision",
			c.Precision, c.Scale, maxPrecision)
	case c.Type == Varchar && (c.Length < 1 || c.Length > maxVarcharLength):
		return c.refuse("VARCHAR(%d) needs a length from 1 to %d", c.Length, maxVarcharLength)
	case c.Default != nil && c.width() != 0 && len(c.Default) != c.width():
		return c.refuse("its default has %d bytes, but a %s cell has %d", len(c.Default), c.Type, c.width())
	}
	return nil
}

func (c *Column) refuse(format string, args ...any) error {
	return &ColumnError{Column: c.Name, Reason: fmt.Sprintf(format, args...)}
}

// ColumnError says why a column cannot take a value, or cannot go without one.
type ColumnError struct {
	Column  string
	Missing bool // the column needs a value and is unset or NULL
	Reason  string
}

func (e *ColumnError) Error() string { return fmt.Sprintf("column %q: %s", e.Column, e.Reason) }

// Schema is an immutable list of columns, key columns first.
type Schema struct {
	columns       []Column
	layout        []cellLayout
	byName        map[string]int
	keyCount      int
	autoIncrement int    // the column's index, or -1
	fixedSize     int    // of all fixed-width cells
	notNull       []byte // bitmap
	variable      []byte // bitmap of the variable-width columns
	nullable      bool   // any column is
}

// cellLayout is what the hot paths need of a column, packed together.
type cellLayout struct {
	min, max int64 // of an integer column; min > max for any other
	offset   int   // of a fixed-width cell in RowBuilder.own
	width    int
}

// NewSchema checks and copies the columns.
func NewSchema(columns []Column) (*Schema, error) {
	s := &Schema{
		columns:       append([]Column{}, columns...),
		layout:        make([]cellLayout, len(columns)),
		byName:        make(map[string]int, len(columns)),
		autoIncrement: -1,
		notNull:       make([]byte, bitmapSize(len(columns))),
		variable:      make([]byte, bitmapSize(len(columns))),
	}
	for i := range s.columns {
		if err := s.admit(i); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Schema) admit(i int) error {
	c := &s.columns[i]
	if err := c.validate(); err != nil {
		return err
	}
	if _, taken := s.byName[c.Name]; taken {
		return c.refuse("two columns have this name")
	}
	if c.Key {
		if i != s.keyCount {
			return c.refuse("key columns must come before all others")
		}
		s.keyCount++
	}
	if c.AutoIncrement {
		if s.autoIncrement >= 0 {
			return c.refuse("only one column can be auto-incrementing")
		}
		s.autoIncrement = i
	}
	if !c.Nullable {
		setBit(s.notNull, i)
	}
	if c.width() == 0 {
		setBit(s.variable, i)
	}
	s.nullable = s.nullable || c.Nullable
	c.Default = bytes.Clone(c.Default)
	s.byName[c.Name] = i
	low, high := integerRange(c.Type)
	s.layout[i] = cellLayout{min: low, max: high, offset: s.fixedSize, width: c.width()}
	s.fixedSize += c.width()
	return nil
}

func integerRange(t Type) (low, high int64) {
	switch t {
	case Int8:
		return math.MinInt8, math.MaxInt8
	case Int16:
		return math.MinInt16, math.MaxInt16
	case Int32:
		return math.MinInt32, math.MaxInt32
	case Int64, Timestamp:
		return math.MinInt64, math.MaxInt64
	case Date:
		return -719162, 2932896 // 0001-01-01 to 9999-12-31
	default:
		return 1, 0
	}
}

// Columns returns the schema's own slice, which must not be modified. Appending to it is safe.
func (s *Schema) Columns() []Column { return slices.Clip(s.columns) }

// Index returns the position of the column with exactly this name.
func (s *Schema) Index(name string) (int, bool) {
	i, ok := s.byName[name]
	return i, ok
}

func (s *Schema) find(name string) (int, error) {
	if i, ok := s.byName[name]; ok {
		return i, nil
	}
	return 0, &ColumnError{Column: name, Reason: "the table has no such column"}
}

// KeyCount returns how many leading columns make up the primary key.
func (s *Schema) KeyCount() int { return s.keyCount }

// Expansion returns the most by which a Row can grow when it is added to a Batch.
func (s *Schema) Expansion() int {
	count := 0
	for _, variable := range s.variable {
		count += bits.OnesCount8(variable)
	}
	return count * (partition.IndirectSize - 1)
}

// Equal reports whether both schemas have the same columns, in every detail.
func (s *Schema) Equal(other *Schema) bool {
	return s == other || s != nil && other != nil && reflect.DeepEqual(s.columns, other.columns)
}

// storedColumn fixes the marshalled form of a Column.
type storedColumn struct {
	ID            int32  `json:"id"`
	Name          string `json:"name"`
	Type          Type   `json:"type"`
	Key           bool   `json:"key,omitzero"`
	Nullable      bool   `json:"nullable,omitzero"`
	Immutable     bool   `json:"immutable,omitzero"`
	AutoIncrement bool   `json:"auto_increment,omitzero"`
	Precision     int    `json:"precision,omitzero"`
	Scale         int    `json:"scale,omitzero"`
	Length        int    `json:"length,omitzero"`
	Default       []byte `json:"default,omitzero"`
	Comment       string `json:"comment,omitzero"`
}

// MarshalBinary returns a versioned form for storage. Equal schemas give equal bytes.
func (s *Schema) MarshalBinary() ([]byte, error) {
	stored := make([]storedColumn, len(s.columns))
	for i, c := range s.columns {
		stored[i] = storedColumn(c)
	}
	body, err := json.Marshal(stored)
	return append([]byte{schemaVersion}, body...), err
}

// UnmarshalSchema is the reverse of Schema.MarshalBinary.
func UnmarshalSchema(data []byte) (*Schema, error) {
	if len(data) == 0 {
		return nil, errors.New("kudu: the stored schema is empty")
	}
	if data[0] != schemaVersion {
		return nil, fmt.Errorf("kudu: the stored schema has version %d, but this build reads version %d", data[0], schemaVersion)
	}
	var stored []storedColumn
	if err := json.Unmarshal(data[1:], &stored); err != nil {
		return nil, fmt.Errorf("kudu: the stored schema is corrupt: %w", err)
	}
	columns := make([]Column, len(stored))
	for i, c := range stored {
		columns[i] = Column(c)
	}
	return NewSchema(columns)
}
