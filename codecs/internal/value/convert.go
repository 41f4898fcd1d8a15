package value

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Rules are a stream's settings for times that do not describe themselves.
type Rules struct {
	HasUnit    bool
	UnitDigits int32          // a bare number counts 10^-UnitDigits seconds
	Zone       *time.Location // nil: UTC
	Truncate   bool
}

// Converter sets cells from values. It is not safe for concurrent use.
type Converter struct {
	Rules   *Rules
	scratch []byte
	scanner jsonscan.Scanner
}

// These complete a sentence that starts with the value.
var (
	errNotANumber = errors.New("is not a number; write digits with a decimal point, and no thousands separators or units")
	errNotABool   = errors.New("is not true or false")
	errNotWhole   = errors.New("is not a whole number")
	errInexact    = errors.New("is an integer that the type cannot hold exactly")
	errThousands  = errors.New("is ambiguous, as the point may separate thousands; write the digits alone")
	errRounded    = errors.New("has an exponent, so a spreadsheet may have rounded it; write all the digits")
	errNoUnit     = errors.New("is a bare number; set timestamps.unit to s, ms, us or ns")
	errNotADay    = errors.New("has a time of day or an offset, which a date would lose")
	errNotBase64  = errors.New("is not base64, which is how JSON and CSV spell binary data")
	errWrongKind  = errors.New("is the wrong kind of value")
	errNotUTF8    = &kudu.ColumnError{Reason: "the text is not valid UTF-8"}
)

// Set converts a value that is neither Absent nor Null. The error's text is a reason that does not name the column.
func (c *Converter) Set(row *kudu.RowBuilder, col int, column *kudu.Column, v *Value) error {
	var err error
	switch t := column.Type; {
	case v.Kind == Unusable:
		return errors.New(string(v.Bytes))
	case isInteger(t):
		err = c.setInteger(row, col, v)
	case isText(t):
		err = c.setText(row, col, v)
	case t == kudu.Binary:
		err = c.setBinary(row, col, v)
	case t == kudu.Timestamp:
		err = c.setTimestamp(row, col, v)
	case t == kudu.Date:
		err = c.setDate(row, col, v)
	case t == kudu.Bool:
		err = c.setBool(row, col, v)
	case t == kudu.Decimal:
		err = c.setDecimal(row, col, column.Scale, v)
	default:
		err = c.setFloat(row, col, t, v)
	}
	if err != nil {
		return c.explain(err, column, v)
	}
	return nil
}

func (c *Converter) explain(err error, column *kudu.Column, v *Value) error {
	if refusal, ok := errors.AsType[*kudu.ColumnError](err); ok {
		return errors.New(refusal.Reason)
	}
	typeName := column.Type.String()
	if column.Type == kudu.Decimal {
		typeName = fmt.Sprintf("DECIMAL(%d,%d)", column.Precision, column.Scale)
	}
	c.scratch = v.AppendText(c.scratch[:0])
	return fmt.Errorf("%s cannot take %s: it %w", typeName, badbody.Quote(c.scratch), err)
}

// spelling returns the text by which a value is parsed. Sending every rare pair of types through text
// keeps a record and its JSON form in agreement. It is nil, which nothing parses, for bytes.
func (c *Converter) spelling(v *Value) []byte {
	switch v.Kind {
	case Number:
		return v.Bytes
	case Text, String:
		return bytes.TrimSpace(v.Bytes)
	case Bytes, Nested:
		return nil
	default:
		c.scratch = v.AppendText(c.scratch[:0])
		return c.scratch
	}
}

func (c *Converter) setText(row *kudu.RowBuilder, col int, v *Value) error {
	switch v.Kind {
	case Number, Text, String, Bytes:
		return row.SetBytes(col, v.Bytes)
	case Nested:
		var isUTF8 bool
		if c.scratch, isUTF8 = c.scanner.AppendCompact(c.scratch[:0], v.Bytes); !isUTF8 {
			return errNotUTF8
		}
		return row.SetBytes(col, c.scratch)
	default:
		return row.SetBytes(col, c.spelling(v))
	}
}

func (c *Converter) setBinary(row *kudu.RowBuilder, col int, v *Value) (err error) {
	if v.Kind.isBinary() {
		return row.SetBytes(col, v.Bytes)
	}
	if v.Kind != Text {
		return errWrongKind
	}
	if c.scratch, err = base64.StdEncoding.AppendDecode(c.scratch[:0], v.Bytes); err != nil {
		return errNotBase64
	}
	return row.SetBytes(col, c.scratch)
}

func isOneOf(text []byte, words ...string) bool {
	for _, word := range words {
		if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
			return true
		}
	}
	return false
}

func (c *Converter) setBool(row *kudu.RowBuilder, col int, v *Value) error {
	if v.Kind == Bool {
		return row.SetBool(col, v.Bits != 0)
	}
	switch text := c.spelling(v); {
	case isOneOf(text, "true", "1", "t", "yes", "y"):
		return row.SetBool(col, true)
	case isOneOf(text, "false", "0", "f", "no", "n"):
		return row.SetBool(col, false)
	default:
		return errNotABool
	}
}

func (c *Converter) setInteger(row *kudu.RowBuilder, col int, v *Value) error {
	if v.Kind.IsInteger() {
		return row.SetInt(col, v.Bits)
	}
	text := c.spelling(v)
	if whole, ok := parseInteger(text); ok {
		return row.SetInt(col, whole)
	}
	n, ok := parseNumber(text)
	if !ok {
		return errNotANumber
	}
	whole, err := n.int64(0, false)
	switch typed := v.Kind != Text && v.Kind != String; {
	case errors.Is(err, errFraction):
		return errNotWhole
	case err != nil:
		return err
	case !typed && n.hasExponent && n.hasPoint:
		return errRounded
	case !typed && whole != 0 && whole > -1000 && whole < 1000 && bytes.HasSuffix(text, []byte(".000")):
		return errThousands
	}
	return row.SetInt(col, whole)
}

func (c *Converter) setDecimal(row *kudu.RowBuilder, col, scale int, v *Value) error {
	n, ok := parseNumber(c.spelling(v))
	if !ok {
		return errNotANumber
	}
	hi, lo, err := n.scaled(scale, false)
	if err == nil && row.SetDecimal(col, hi, lo) != nil {
		return errRange
	}
	return err
}

func (c *Converter) setFloat(row *kudu.RowBuilder, col int, t kudu.Type, v *Value) error {
	size := 64
	if t == kudu.Float {
		size = 32
	}
	if v.Kind == Float32 || v.Kind == Float64 {
		if size == 32 && v.float() != 0 && float32(v.float()) == 0 {
			return errRange
		}
		return row.SetFloat(col, v.float())
	}
	text := c.spelling(v)
	n, ok := parseNumber(text)
	if !ok {
		if f, named := notFinite(text); named {
			return row.SetFloat(col, f)
		}
		return errNotANumber
	}
	f, err := strconv.ParseFloat(string(text), size)
	if err != nil || f == 0 && n.digits > 0 {
		return errRange
	}
	if !n.hasPoint && !n.hasExponent && !holdsInteger(f, size, text) {
		return errInexact
	}
	return row.SetFloat(col, f)
}

// holdsInteger reports whether f is the integer, or is printed as it: JavaScript pads a large float with zeros.
func holdsInteger(f float64, size int, integer []byte) bool {
	if f = math.Abs(f); f < 1<<24 || size == 64 && f < 1<<53 {
		return true
	}
	digits := bytes.TrimLeft(integer, "+-0")
	var buffer [40]byte
	return bytes.Equal(digits, strconv.AppendFloat(buffer[:0], f, 'f', 0, 64)) ||
		bytes.Equal(digits, strconv.AppendFloat(buffer[:0], f, 'f', -1, size))
}

func (c *Converter) setTimestamp(row *kudu.RowBuilder, col int, v *Value) error {
	micros, err := c.micros(v)
	if err != nil {
		return err
	}
	if micros < MinMicros || micros > MaxMicros {
		return errYears
	}
	return row.SetInt(col, micros)
}

func (c *Converter) micros(v *Value) (int64, error) {
	switch rules := c.Rules; {
	case v.Kind == Instant, v.Kind == LocalTime && rules.Zone == nil:
		return rules.toMicros(v.Bits, v.Scale)
	case v.Kind == Int && rules.HasUnit:
		return rules.toMicros(v.Bits, rules.UnitDigits)
	}
	text := c.spelling(v)
	if wall, ok := parseClock(text); ok {
		return c.Rules.instant(wall)
	}
	n, ok := parseNumber(text)
	if !ok {
		return 0, errNotATime
	}
	if !c.Rules.HasUnit {
		return 0, errNoUnit
	}
	micros, err := n.int64(6-int(c.Rules.UnitDigits), c.Rules.Truncate)
	if errors.Is(err, errFraction) {
		err = errTooFine
	}
	return micros, err
}

func (c *Converter) setDate(row *kudu.RowBuilder, col int, v *Value) error {
	days := v.Bits
	if v.Kind != Date {
		wall, ok := parseClock(c.spelling(v))
		if !ok {
			return errNotATime
		}
		if wall.seconds%86400 != 0 || wall.micros != 0 || wall.finer || wall.offset != 0 {
			return errNotADay
		}
		days = wall.seconds / 86400
	}
	if row.SetInt(col, days) != nil {
		return errYears
	}
	return nil
}
