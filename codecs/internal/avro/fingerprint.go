package avro

import (
	"hash/crc64"
	"strconv"

	"github.com/kudugateway/kudu-gateway/internal/rowjson"
)

// emptyFingerprint is both the polynomial and the initial value of CRC-64-AVRO.
const emptyFingerprint uint64 = 0xc15d213aa4d7a795

var fingerprintTable = crc64.MakeTable(emptyFingerprint)

// Fingerprint returns the CRC-64-AVRO of the schema's Parsing Canonical Form.
func (t *Type) Fingerprint() uint64 {
	// crc64 inverts the sum on the way in and out; Avro does not.
	return ^crc64.Update(^emptyFingerprint, fingerprintTable, t.appendCanonical(nil, map[*Type]bool{}))
}

func (t *Type) appendCanonical(dst []byte, defined map[*Type]bool) []byte {
	switch {
	case t.Kind <= String:
		return strconv.AppendQuote(dst, kindNames[t.Kind])
	case defined[t]:
		return rowjson.AppendString(dst, []byte(t.Name))
	case t.Kind == Union:
		return appendList(dst, t.Branches, func(dst []byte, branch *Type) []byte { return branch.appendCanonical(dst, defined) })
	case t.Kind == Array:
		return append(t.Item.appendCanonical(append(dst, `{"type":"array","items":`...), defined), '}')
	case t.Kind == Map:
		return append(t.Item.appendCanonical(append(dst, `{"type":"map","values":`...), defined), '}')
	}
	defined[t] = true
	dst = strconv.AppendQuote(appendNamed(dst, []byte(t.Name)), kindNames[t.Kind])
	switch t.Kind {
	case Enum:
		dst = appendList(append(dst, `,"symbols":`...), t.Symbols, rowjson.AppendString)
	case Fixed:
		dst = strconv.AppendInt(append(dst, `,"size":`...), int64(t.Size), 10)
	default:
		dst = appendList(append(dst, `,"fields":`...), t.Fields, func(dst []byte, field Field) []byte {
			return append(field.Type.appendCanonical(appendNamed(dst, field.Name), defined), '}')
		})
	}
	return append(dst, '}')
}

func appendNamed(dst, name []byte) []byte {
	return append(rowjson.AppendString(append(dst, `{"name":`...), name), `,"type":`...)
}

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}
