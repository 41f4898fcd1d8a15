package writing_test

import (
	"bytes"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func (s target) preview(definition, fileName, content string) answer {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(s.t, form.WriteField("definition", definition))
	file, err := form.CreateFormFile("sample", fileName)
	must(s.t, err)
	_, err = file.Write([]byte(content))
	must(s.t, errors.Join(err, form.Close()))
	return s.call(http.MethodPost, s.path+"/preview?attr.site=north", body.String(), "Content-Type", form.FormDataContentType())
}

func (a answer) previews(want ...string) {
	a.t.Helper()
	var got []string
	for _, record := range parse[api.Preview](a, http.StatusOK).Records {
		text := fmt.Sprint(record.Index, " ", record.Table, " ", record.Operation, " ", string(record.Row))
		if record.Error != nil {
			text += record.Error.Code
		}
		got = append(got, strings.Join(strings.Fields(text), " "))
	}
	if !slices.Equal(got, want) {
		a.t.Fatalf("the preview has %q, want %q", got, want)
	}
}

func TestAPreviewShowsRowsAndChangesNothing(t *testing.T) {
	s := shared(t).stream(patientSync)
	with := func(settings string) string { return fmt.Sprintf(`{"table": %q %s}`, s.name, settings) }
	const file = "id;name;age\n1;a;5\n2;b;x\n3;c;\n"
	s.preview(with(""), "people.csv", file).previews(`0 insert {"id":1,"name":"a","age":5}`, "1 invalid_value", `2 insert {"id":3,"name":"c","age":null}`)
	s.preview(with(`, "operation": "upsert", "nulls": ["x"], "where": "record.name != 'c'"`), "people.csv", file).
		previews(`0 upsert {"id":1,"name":"a","age":5}`, `1 upsert {"id":2,"name":"b","age":null}`, "2")
	s.preview(with(`, "set": {"name": "${site}"}, "unknown_fields": "add_columns"`), "data", `{"id": 1, "extra": true}`).
		previews(`0 insert {"id":1,"name":"north","extra":true}`)
	s.preview(with(""), "empty.json", "").previews()
	for records, more := range map[int]bool{50: false, 51: true} {
		if got := parse[api.Preview](s.preview(with(""), "a.json", people(0, records)), http.StatusOK); got.More != more || len(got.Records) != 50 {
			t.Errorf("of %d records, %d are listed, and more is %v", records, len(got.Records), got.More)
		}
	}
	s.preview(with(""), "cut.json", `[{"id": 1`).is(http.StatusBadRequest)
	s.preview(with(`, "colour": 1`), "a.json", "{}").refused(http.StatusBadRequest, "colour")
	s.call(http.MethodPost, s.path+"/preview", "{}").refused(http.StatusBadRequest, "curl -F")

	s.write(`{"id": 1, "name": "a", "extra": true}`).failed(0, "0 unknown_field extra")
	s.holds()
}

func TestDryRunsOfManyTablesMakeNoTable(t *testing.T) {
	s := shared(t).stream(patientSync)
	many := s
	many.path += "_many"
	definition := func(tables string) string {
		return fmt.Sprintf(`{"table": "%s_${kind}", "operation": "upsert", "tables": {%s}, %s}`, s.name, tables, patientSync)
	}
	const create = `"create": true, "key": ["id"]`
	const records = `{"kind": "a", "id": 1} {"id": 2}`
	many.preview(definition(create), "a.json", records).previews(fmt.Sprintf(`0 %s_a upsert {"id":1,"kind":"a"}`, s.name), "1 no_table")

	many.call(http.MethodPut, many.path, definition("")).is(http.StatusCreated)
	many.write(records).is(http.StatusMultiStatus)
	many.call(http.MethodPut, many.path, definition(create)).is(http.StatusOK)
	forecast := func(query string) api.Replayed {
		return parse[api.Replayed](many.onLetters(http.MethodPost, "/replay?dry_run=true"+query, ""), http.StatusOK)
	}
	unasked, forced := forecast(""), forecast("&overwrite=true")
	s.call(http.MethodGet, "/v1/tables/"+s.name+"_a", "").is(http.StatusNotFound)
	many.superseded("", unasked.Superseded, verdict.Counts{Written: unasked.Queued, Failed: 1})
	if forced.Queued != 1 || forced.Failed != 1 {
		t.Errorf("with overwrite, the dry run gave %+v", forced)
	}
}
