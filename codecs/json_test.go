package codecs

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func encode(t *testing.T, charset encoding.Encoding, text string) string {
	encoded, err := charset.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func linesOf(records []decoded) (lines []int) {
	for _, record := range records {
		lines = append(lines, record.Line)
	}
	return lines
}

func TestJSONAsPeopleSaveItGivesTheSameRows(t *testing.T) {
	const clean = `{"id":1,"name":"é"}` + "\n" + `{"id":2,"name":{"a":"/"}}` + "\n"
	h := newHarness(t, "id INT64 key; name STRING", "")
	for _, body := range []Body{
		jsonBody(clean),
		jsonBody("\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n")),
		jsonBody(strings.ReplaceAll(clean, "\n", "\ufeff")),
		jsonBody("[\n {\n\t\"NAME\" : \"\\u00e9\",\n\t\"\\u0069d\": 1.0\n },\n {\"Id\": \"2\", \"name\": { \"a\": \"\\/\" }}\n]"),
		jsonBody(encode(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean)),
		{Data: []byte(encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean))},
		{Data: []byte(encode(t, charmap.ISO8859_1, clean)), ContentType: "Application/JSON; charset=ISO-8859-1"},
		{Data: []byte(clean), ContentType: "application/x-ndjson; charset=utf-8"},
		{Data: []byte(clean), ContentType: "application/cloudevents+json"},
		{Data: []byte("\ufeff " + clean), ContentType: "application/x-www-form-urlencoded"},
	} {
		h.expect(body, `{"id":1,"name":"é"}`, `{"id":2,"name":"{\"a\":\"/\"}"}`)
	}
}

func TestFieldsMayChangePlacesAndRepeatTheirNamesInside(t *testing.T) {
	h := newHarness(t, "id INT64 key; name STRING; part INT64", `"columns":{"part":"of.id"}`)
	h.expect(jsonBody(`{"id":1,"name":"a","of":{"id":7}} {"name":"b","of":{"id":8},"id":2} {"of":{"id":9},"id":3,"name":"c"} {"id":4}`),
		`{"id":1,"name":"a","part":7}`, `{"id":2,"name":"b","part":8}`, `{"id":3,"name":"c","part":9}`, `{"id":4}`)
}

func TestBrokenJSONNamesThePlace(t *testing.T) {
	h := newHarness(t, "id INT64 key; name STRING", "")
	for text, cause := range map[string]string{
		"{\"id\":1}\n{\"id\":2":   "cut off at line 2",
		`[{"id":1}`:               "cut off",
		`{"id":1,"name":"ab`:      "cut off",
		"{\"id\":1}\n{\"id\":2,}": "line 2, column 9",
		`[{"id":1},]`:             "no comma after the last",
		`{"id":1},{"id":2}`:       "expected an object or an array",
		`{"id":01}`:               "leading zeros",
		`{"id":NaN}`:              `found "NaN}"`,
		`{'id':1}`:                "double quotes",
		"{\"name\":\"a\nb\"}":     "must be escaped",
		`{"name":[1 2]}`:          "a comma or ]",
		"\x1f\x8b\x08":            "Content-Encoding",
	} {
		h.refuses(jsonBody(text), ErrMalformed, cause)
	}
}

func TestUnsupportedBodiesSayWhatToSend(t *testing.T) {
	h := newHarness(t, "id INT64 key", "")
	h.refuses(Body{Data: []byte("id\n1\n")}, ErrUnsupported, "text/csv")
	h.refuses(Body{Data: []byte("<id/>"), ContentType: "text/xml"}, ErrUnsupported, "text/xml")
	h.refuses(Body{Data: []byte("{}"), ContentType: "application/json; charset=klingon"}, ErrUnsupported, "klingon")
}

func TestABadJSONRecordFailsAlone(t *testing.T) {
	h := newHarness(t, "id INT64 key; name STRING", "")
	records := h.expect(jsonBody("[7,\nnull,\n\n{\"id\":1,\"name\":\"\xe9\"},{\"id\":1,\"id\":2},\n[{}],{\"id\":3,\"name\":\"\\ud83d\\ude00\"}]"),
		"invalid_record", "invalid_record", "invalid_value name", "invalid_record id", "invalid_record", `{"id":3,"name":"😀"}`)
	if lines := linesOf(records); !slices.Equal(lines, []int{1, 2, 4, 4, 5, 5}) || records[5].Index != 5 {
		t.Errorf("lines %v, last index %d", lines, records[5].Index)
	}
	for _, record := range records {
		if again := h.replay(record); len(again) != 1 || again[0].text != record.text {
			t.Errorf("%s replays as %q", record.source, texts(again))
		}
	}
	h.expect(jsonBody("[]"))
}

func TestRecordsPathFindsTheRecords(t *testing.T) {
	h := newHarness(t, "id INT64 key", `"records_path":"data.items"`)
	h.expect(jsonBody(`{"n":{"items":[0]},"data":{"items":[{"id":1},{"id":2}],"z":1}} [{"data.items":{"id":3}},{"Data":{"items":[]}}]`),
		`{"id":1}`, `{"id":2}`, `{"id":3}`)
	for _, text := range []string{`{"id":1}`, `{"data":{"items":null}}`, `{"data":[]}`, `{"data.items":[],"data":{"items":[]}}`} {
		h.refuses(jsonBody(text), ErrMalformed, `records_path "data.items"`)
	}
	h.refuses(jsonBody(`{"data":{"items":[{"id":1}]},"z":}`), ErrMalformed, "expected a value")
}

func TestColumnsTakeTheirPaths(t *testing.T) {
	h := newHarness(t, "id INT64 key; device STRING; tags STRING; host STRING", `"columns":{"device":"tags.device","HOST":"tags.host.name"}`)
	h.expect(jsonBody(`
		{"id":1,"tags":{"Device":"d","host":{"name":"h"}}}
		{"id":2,"tags":{"device":"path","host.name":"h"},"tags.device":"literal"}
		{"id":3,"tags.device":"literal","tags":{"device":"path"}}
		{"id":4,"tags":"flat"}
		{"id":5,"device":"d"}`),
		`{"id":1,"device":"d","tags":"{\"Device\":\"d\",\"host\":{\"name\":\"h\"}}","host":"h"}`,
		`{"id":2,"device":"literal","tags":"{\"device\":\"path\",\"host.name\":\"h\"}","host":"h"}`,
		`{"id":3,"device":"literal","tags":"{\"device\":\"path\"}"}`,
		`{"id":4,"tags":"flat"}`,
		"unknown_field device")
	newHarness(t, "ab INT8 key; AB INT8", "").expect(jsonBody(`{"AB":2,"ab":1} {"ab":1,"Ab":2}`), `{"ab":1,"AB":2}`, "unknown_field Ab")
}
