package avro

import (
	"reflect"
	"testing"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
)

func FuzzQuickAgreesWithScalar(f *testing.F) {
	var types []*Type
	for _, schema := range []string{
		`"long"`, `"int"`, `"string"`, `"double"`, `{"type":"long","logicalType":"timestamp-millis"}`,
		`["null","int","string","double","boolean"]`,
	} {
		t, err := Parse([]byte(schema))
		if err != nil {
			f.Fatal(err)
		}
		types = append(types, t)
	}
	for _, start := range []string{
		"\x00", "\x01", "\x02\x05", "\x04\x02a", "\x06", "\x08", "\x0a", "\x12", "\x14", "\x80\x00",
		"\xff\xff\xff\xff\x0f", "\x80\x80\x80\x80\x10", "\xff\xff\xff\xff\xff\xff\xff\x7f", "\xff\xff\xff\xff\xff\xff\xff\xff\x01",
	} {
		f.Add([]byte(start + "12345678"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for i, schema := range types {
			quick, careful := Reader{Data: data}, Reader{Data: data}
			got, want := make([]value.Value, 1), value.Value{}
			if quick.Quick([]Placed{{Type: schema}}, got) == 0 {
				got[0] = value.Value{}
			} else {
				careful.Scalar(careful.Resolve(schema), &want)
			}
			if careful.Err != nil || quick.Pos != careful.Pos || !reflect.DeepEqual(got[0], want) {
				t.Errorf("type %d: got %+v up to %d, want %+v up to %d, %v", i, got[0], quick.Pos, want, careful.Pos, careful.Err)
			}
		}
	})
}
