package codecs

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestInferredColumnsHoldTheirSamples(t *testing.T) {
	const fromSamples = "id INT64; unit_price DOUBLE; zip STRING; at UNIXTIME_MICROS; ok BOOL; none STRING; mixed STRING"
	for _, body := range []Body{
		jsonBody(`{"id":1,"unit_price":2,"zip":"01234","at":"2024-01-31","ok":true,"none":null,"mixed":1}
			{"ID":2,"unit_price":2.5,"zip":"12345","at":"2024-01-31 09:30","mixed":[1]}`),
		csvBody("\ufeffReport\r\nid;unit price;zip;at;ok;none;mixed\r\n1;2;01234;2024-01-31;true;;1\r\n2;2.5;12345;2024-01-31 09:30;;;x\r\n"),
	} {
		for _, contentType := range []string{body.ContentType, ""} {
			if columns, err := InferColumns(File{Content: bytes.NewReader(body.Data), ContentType: contentType}); err != nil || describeColumns(columns) != fromSamples {
				t.Errorf("%q: got %s, %v", body.Data, describeColumns(columns), err)
			}
		}
		newHarness(t, fromSamples, "").discard(body)
	}
}

func TestColumnsAreInferredFromAnAvroSchemaOrFile(t *testing.T) {
	const start = "id INT64 required; flag BOOL required; small INT32 required; single FLOAT required; wide DOUBLE required; title STRING; " +
		"blob BINARY required; suit STRING required; code BINARY required; price DECIMAL(38,10) required;"
	file := fixture(t, "java/snappy.avro")
	for _, data := range [][]byte{fixture(t, "all.avsc"), file} {
		columns, err := InferColumns(File{Content: bytes.NewReader(data)})
		if err != nil || !strings.HasPrefix(describeColumns(columns), start) {
			t.Fatalf("got %s, %v", describeColumns(columns), err)
		}
		newHarness(t, describeColumns(columns), "").discard(avroBody(file))
	}
}

func TestSamplesThatShowNoColumnsAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"[]": "no field", "[1]": "expected an object", `{"a":`: "cut off", "1,2\n3,4\n": "no header", "a,A\n1,2\n": "twice",
		`{"type":"record","name":"R","fields":[{"name":"a","type":"lng"}]}`: "not defined",
	} {
		if _, err := InferColumns(File{Content: bytes.NewReader([]byte(text))}); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want a mention of %q", text, err, cause)
		}
	}
}
