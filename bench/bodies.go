package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// A format is named by its content type.
type format string

const (
	formatAvro format = "application/avro"
	formatJSON format = "application/x-ndjson"
	formatCSV  format = "text/csv"

	shuffleWindow = 10_000
	avroSync      = "sixteen bytes..."
)

var avroTypes = map[kudu.Type]string{
	kudu.Int64: `"long"`, kudu.Int32: `"int"`, kudu.Double: `"double"`, kudu.String: `"string"`,
	kudu.Timestamp: `{"type":"long","logicalType":"timestamp-micros"}`,
}

// rowOrder returns the rows' numbers in the order of sending.
func rowOrder(rows int, shuffled bool) []int {
	order := make([]int, rows)
	for i := range order {
		order[i] = i
	}
	if shuffled {
		random := rand.New(rand.NewPCG(1, 2))
		for window := range slices.Chunk(order, shuffleWindow) {
			random.Shuffle(len(window), func(i, j int) { window[i], window[j] = window[j], window[i] })
		}
	}
	return order
}

// encoder writes bodies itself: a general library would take longer over ten million rows than their run does.
type encoder struct {
	format format
	shape  shape
	sent   []int  // the columns
	schema string // for Avro
	header []byte
	block  []byte
}

func newEncoder(f format, rows shape, numbered bool) *encoder {
	e := &encoder{format: f, shape: rows}
	var names, fields []string
	for col, column := range columns {
		if !numbered || col != numberColumn {
			e.sent, names = append(e.sent, col), append(names, column.Name)
			fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s}`, column.Name, avroTypes[column.Type]))
		}
	}
	switch f {
	case formatCSV:
		e.header = []byte(strings.Join(names, ",") + "\n")
	case formatAvro:
		e.header = appendAvroBytes(binary.AppendVarint([]byte("Obj\x01"), 1), []byte("avro.schema"))
		e.schema = `{"type":"record","name":"row","fields":[` + strings.Join(fields, ",") + "]}"
		e.header = appendAvroBytes(e.header, []byte(e.schema))
		e.header = append(e.header, "\x00"+avroSync...)
	}
	return e
}

func (e *encoder) body(rows []int) []byte {
	e.block = e.block[:0]
	for _, i := range rows {
		if cells := cellsOf(i, e.shape); e.format == formatAvro {
			e.appendAvro(cells[:])
		} else {
			e.appendLine(cells[:])
		}
	}
	if e.format != formatAvro {
		return slices.Concat(e.header, e.block)
	}
	sizes := binary.AppendVarint(binary.AppendVarint(nil, int64(len(rows))), int64(len(e.block)))
	return slices.Concat(e.header, sizes, e.block, []byte(avroSync))
}

// message returns row i in Confluent's framing, with the schema id 1.
func (e *encoder) message(i int) []byte {
	cells := cellsOf(i, e.shape)
	e.block = append(e.block[:0], 0, 0, 0, 0, 1)
	e.appendAvro(cells[:])
	return slices.Clone(e.block)
}

func appendAvroBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

func (e *encoder) appendAvro(cells []cell) {
	for _, col := range e.sent {
		switch columns[col].Type {
		case kudu.Double:
			e.block = binary.LittleEndian.AppendUint64(e.block, math.Float64bits(cells[col].float))
		case kudu.String:
			e.block = appendAvroBytes(e.block, cells[col].text)
		default:
			e.block = binary.AppendVarint(e.block, cells[col].integer)
		}
	}
}

// appendLine writes JSON or CSV. No value needs escaping in either.
func (e *encoder) appendLine(cells []cell) {
	before, quote, end := "", "", "\n"
	if e.format == formatJSON {
		before, quote, end = "{", `"`, "}\n"
	}
	line := e.block
	for _, col := range e.sent {
		line, before = append(line, before...), ","
		if e.format == formatJSON {
			line = append(append(append(line, '"'), columns[col].Name...), `":`...)
		}
		switch value := cells[col]; columns[col].Type {
		case kudu.Double:
			line = strconv.AppendFloat(line, value.float, 'f', -1, 64)
		case kudu.String:
			line = append(append(append(line, quote...), value.text...), quote...)
		case kudu.Timestamp:
			line = append(time.UnixMicro(value.integer).UTC().AppendFormat(append(line, quote...), time.RFC3339Nano), quote...)
		default:
			line = strconv.AppendInt(line, value.integer, 10)
		}
	}
	line = append(line, end...)
	e.block = line
}
