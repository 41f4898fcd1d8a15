package openapi_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
)

// The steps build on each other, and the last two take the cluster apart.
func TestRepliesMatchTheDocument(t *testing.T) {
	j := newJudge(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"tables and schemas", j.tablesAndSchemas},
		{"streams", j.streams},
		{"records", j.records},
		{"dead letters", j.deadLetters},
		{"groups", j.groups},
		{"kafka", j.kafka},
		{"node", j.node},
		{"tokens", j.tokens},
		{"query parameters", j.queryParameters},
		{"wrong replies are noticed", j.wrongReplies},
		{"cluster", j.changeCluster},
		{"no quorum", j.noQuorum},
	} {
		t.Run(step.name, step.run)
	}
	j.eachOperation(func(_ string, operation *openapi3.Operation) {
		for status := range operation.Responses.Map() {
			if status[0] == '2' && !j.seen[operation.OperationID+" "+status] {
				t.Errorf("%s never answered %s", operation.OperationID, status)
			}
		}
	})
}

// eachOperation fills each path's parameters with a name that nothing has.
func (j *judge) eachOperation(visit func(line string, operation *openapi3.Operation)) {
	for path, item := range j.document.Paths.Map() {
		for method, operation := range item.Operations() {
			visit(method+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "absent"), operation)
		}
	}
}

func (j *judge) tablesAndSchemas(t *testing.T) {
	const table = `{"name": "t", "buckets": 2, "columns": [{"name": "id", "type": "int64", "key": true},
		{"name": "note", "type": "VARCHAR", "length": 9, "nullable": true}, {"name": "seq", "type": "INT64", "nullable": true}]}`
	j.ask(t, 200, "GET /v1/tables", "")
	j.ask(t, 201, "POST /v1/tables", table)
	j.ask(t, 409, "POST /v1/tables", table)
	j.ask(t, 200, "GET /v1/tables/t", "")
	j.ask(t, 404, "GET /v1/tables/absent", "")
	j.ask(t, 200, "GET /v1/tables/t/rows", "")
	j.ask(t, 200, "GET /v1/tables/t/count", "")

	j.ask(t, 201, "POST /v1/tables", `{"name": "days", "range_column": "day", "columns": [{"name": "day", "type": "DATE", "key": true}]}`)
	j.ask(t, 200, "GET /v1/tables/days/ranges", "")
	j.ask(t, 200, "POST /v1/tables/days/ranges", `{"add": [{"to": "2026-01-01"}]}`)
	j.ask(t, 409, "POST /v1/tables/days/ranges", `{"add": [{"from": "2025-01-01"}]}`)
	j.ask(t, 200, "POST /v1/tables/days/alter", `{"add_columns": [{"name": "n", "type": "INT8", "default": 1}]}`)
	j.ask(t, 204, "DELETE /v1/tables/days", "")

	made := j.ask(t, 201, "POST /v1/schemas", `{"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}]}`)
	j.ask(t, 200, "GET "+made.Header.Get("Location"), "")
	j.ask(t, 404, "GET /v1/schemas/0123456789abcdef", "")
}

func (j *judge) streams(t *testing.T) {
	j.ask(t, 200, "GET /v1/streams", "")
	made := j.ask(t, 201, "PUT /v1/streams/plain", `{"table": "t"}`)
	j.ask(t, 200, "PUT /v1/streams/plain", string(made.Body))
	j.ask(t, 409, "PUT /v1/streams/plain", `{"table": "t", "routing": {"strategy": "round_robin"}}`)
	j.ask(t, 201, "PUT /v1/streams/rich", `{"table": "t", "operation_field": "op", "columns": {"note": "tags.note"},
		"timestamps": {"unit": "ms", "zone": "Asia/Seoul", "truncate": true}, "csv": {"delimiter": ";", "null": "", "columns": ["id"]},
		"routing": {"key": ["id"]}, "max_queue_bytes": 4096, "source": {"directory": ".", "pattern": "*.avro", "min_age": 0}}`)
	j.ask(t, 200, "GET /v1/streams/rich", "")
	j.ask(t, 200, "GET /v1/streams", "")
	j.ask(t, 204, "DELETE /v1/streams/rich", "")
	j.ask(t, 404, "GET /v1/streams/rich", "")
	const part = "--b\r\nContent-Disposition: form-data; name=%q; filename=%q\r\n\r\n%s\r\n"
	form := fmt.Sprintf(part+part+"--b--\r\n", "definition", "s.json", `{"table": "t"}`, "sample", "s.csv", "id\n1\nx\n")
	j.ask(t, 200, "POST /v1/streams/plain/preview", form, "Content-Type: multipart/form-data; boundary=b")
	j.ask(t, 200, "POST /v1/streams/plain/pause", "")
	j.ask(t, 409, "POST /v1/streams/plain/flush", "")
	j.ask(t, 200, "POST /v1/streams/plain/resume", "")
}

func (j *judge) records(t *testing.T) {
	const write = "POST /v1/streams/plain/records?wait=2m"
	j.ask(t, 200, write+"&results=all&attr.site=north", `[{"id": 1}, {"id": 2}]`, "Idempotency-Key: first")
	j.ask(t, 200, write, "id,note\n3,three\n", "Content-Type: text/csv")
	j.ask(t, 200, write+"&dry_run=true&operation=upsert", `{"id": 1}`)
	failed := j.ask(t, 207, write, `[{"id": 1}, {"id": "one"}]`)
	j.ask(t, 200, "GET "+failed.Header.Get("Location"), "")
	j.ask(t, 404, "GET /v1/streams/plain/batches/absent", "")
	j.ask(t, 400, write, `[{"id": `)
	j.ask(t, 404, "POST /v1/streams/absent/records", `{"id": 1}`)
	j.ask(t, 413, write, strings.Repeat(" ", 65<<10))
	j.ask(t, 415, write, "<id/>", "Content-Type: text/xml")
	j.ask(t, 422, write, `{"id": 4}`, "Idempotency-Key: first")
	j.ask(t, 200, "GET /v1/tables/t/rows?limit=2", "")

	const queue, flush = "POST /v1/streams/manual/records", "POST /v1/streams/manual/flush?wait=2m"
	j.ask(t, 201, "PUT /v1/streams/manual", `{"table": "t", "flush": {"mode": "MANUAL_FLUSH"}, "on_invalid": "reject"}`)
	j.ask(t, 422, queue, `{"id": "one"}`)
	j.ask(t, 202, queue, `{"id": 5}`)
	j.ask(t, 409, "DELETE /v1/streams/manual", "")
	j.ask(t, 200, flush, "")
	j.ask(t, 202, queue, `{"id": 5}`)
	j.ask(t, 207, flush, "")
	j.ask(t, 200, "PUT /v1/streams/manual", `{"table": "t", "flush": {"mode": "MANUAL_FLUSH"}, "lenient_status": true}`)
	j.ask(t, 202, queue, `{"id": 5}`)
	j.ask(t, 202, flush, "")
}

func (j *judge) deadLetters(t *testing.T) {
	const letters = "/v1/streams/plain/dead-letters"
	gatewaytest.Eventually(t, func() error {
		if page := gatewaytest.Parse[api.DeadLetters](t, j.ask(t, 200, "GET "+letters, ""), 200); len(page.DeadLetters) != 2 {
			return fmt.Errorf("got %+v, want two dead letters", page)
		}
		return nil
	})
	j.ask(t, 200, "GET "+letters+"?limit=1&since=2020-01-01T00:00:00Z", "")
	j.ask(t, 200, "GET "+letters+"/causes", "")
	j.ask(t, 200, "POST "+letters+"/replay?dry_run=true", "")
	j.ask(t, 200, "DELETE "+letters+"?dry_run=true&column=id", "")
	j.ask(t, 200, "POST "+letters+"/replay?operation=upsert", `{"code": "already_present"}`)
	j.ask(t, 200, "POST "+letters+"/replay?overwrite=true", "")
	j.ask(t, 200, "DELETE "+letters+"?code=invalid_value", "")
	j.ask(t, 404, "GET /v1/streams/absent/dead-letters", "")
}

func (j *judge) groups(t *testing.T) {
	const groups = "/v1/streams/ordered/groups"
	j.ask(t, 201, "PUT /v1/streams/ordered", `{"table": "t", "operation": "upsert", "sequence": {"column": "seq", "group": "${note}"},
		"enforce_order": {"group": "${note}", "order": "id", "initial": 10, "maximum": 99}}`)
	j.ask(t, 202, "POST /v1/streams/ordered/records?wait=0s&results=all", `[{"id": 10, "note": "a"}, {"id": 12, "note": "a"}, {"id": 11, "note": "b"}]`)
	j.ask(t, 200, "GET "+groups+"?stalled=true&limit=1", "")
	j.ask(t, 200, "POST "+groups+"/advance", `{"group": "a"}`)
	j.ask(t, 409, "POST "+groups+"/advance", `{"group": "a", "to": 1}`)
	j.ask(t, 200, "POST "+groups+"/reset", `{"group": "a", "to": 10}`)
	j.ask(t, 200, "POST "+groups+"/forget", `{"idle": "24h"}`)
}

func (j *judge) kafka(t *testing.T) {
	broker := kafkatest.Start(t, kafkatest.Options{})
	topic := kafkatest.Topic(t, broker, 2)
	j.ask(t, 201, "PUT /v1/streams/topic", fmt.Sprintf(`{"table": "t", "source": {"kafka": {"brokers": [%q], "topics": [%q]}}}`, broker.Address(), topic))
	j.ask(t, 200, "POST /v1/streams/topic/seek", fmt.Sprintf(`{"topic": %q, "to": "latest"}`, topic))
	j.ask(t, 404, "POST /v1/streams/topic/seek", fmt.Sprintf(`{"topic": %q, "partition": 2, "to": "0"}`, topic))
	j.ask(t, 409, "POST /v1/streams/plain/seek", `{"topic": "t", "to": "0"}`)
	gatewaytest.Eventually(t, func() error {
		if source := gatewaytest.Parse[api.Stream](t, j.ask(t, 200, "GET /v1/streams/topic", ""), 200).Status.Source; source.Lag == nil {
			return fmt.Errorf("got %+v, want a lag", source)
		}
		return nil
	})
	j.ask(t, 204, "DELETE /v1/streams/topic", "")
}

func (j *judge) node(t *testing.T) {
	for _, path := range []string{"/livez", "/readyz", "/metrics", "/debug/pprof/heap", "/", "/console/main.js", "/console/theme.css", "/openapi.yaml", "/openapi.json", "/v1/whoami"} {
		j.ask(t, 200, "GET "+path, "")
	}
	j.ask(t, 404, "GET /console/absent.js", "")
	j.ask(t, 404, "GET /debug/pprof/absent", "")
}

func (j *judge) tokens(t *testing.T) {
	j.eachOperation(func(line string, operation *openapi3.Operation) {
		role := operation.Extensions["x-role"]
		if role != "none" {
			j.ask(t, 401, line, "", "Authorization: Bearer unknown")
		}
		switch role {
		case "none":
		case "write", "read or write":
			j.ask(t, 403, line, "", "Authorization: Bearer "+monitorToken)
		default:
			j.ask(t, 403, line, "", "Authorization: Bearer "+strangerToken)
		}
	})
}

// parametersOf includes those of the operation's path.
func (j *judge) parametersOf(operation *openapi3.Operation) openapi3.Parameters {
	for _, item := range j.document.Paths.Map() {
		if slices.Contains(slices.Collect(maps.Values(item.Operations())), operation) {
			return slices.Concat(item.Parameters, operation.Parameters)
		}
	}
	return nil
}

// The refusal of an unknown parameter lists those that the route takes.
func (j *judge) queryParameters(t *testing.T) {
	j.eachOperation(func(line string, operation *openapi3.Operation) {
		if !strings.Contains(line, " /v1/") {
			return
		}
		var documented []string
		for _, parameter := range j.parametersOf(operation) {
			if parameter.Value.In == openapi3.ParameterInQuery {
				documented = append(documented, parameter.Value.Name)
			}
		}
		if len(documented) == 0 {
			documented = []string{"none"}
		}
		reply := j.ask(t, 400, line+"?unknown=1", "")
		_, list, _ := strings.Cut(gatewaytest.Parse[api.Problem](t, reply, reply.Status).Detail, "this route takes: ")
		if taken := slices.Sorted(strings.SplitSeq(list, ", ")); !slices.Equal(taken, slices.Sorted(slices.Values(documented))) {
			t.Errorf("%s takes %q, and the document says %q", line, taken, documented)
		}
	})
}

func (j *judge) wrongReplies(t *testing.T) {
	asJSON := http.Header{"Content-Type": {"application/json"}}
	for name, reply := range map[string]gatewaytest.Reply{
		"a missing field":        {Status: 200, Header: asJSON, Body: []byte(`{}`)},
		"null for a list":        {Status: 200, Header: asJSON, Body: []byte(`{"streams": null}`)},
		"a stream without state": {Status: 200, Header: asJSON, Body: []byte(`{"streams": [{"name": "s", "table": "t"}]}`)},
		"an undocumented status": {Status: 418, Header: asJSON, Body: []byte(`{"streams": []}`)},
		"another media type":     {Status: 200, Header: http.Header{"Content-Type": {"text/plain"}}, Body: []byte(`{"streams": []}`)},
	} {
		if j.check(t, gatewaytest.Request{Method: http.MethodGet, URL: "/v1/streams"}, reply) == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func (j *judge) changeCluster(t *testing.T) {
	j.ask(t, 200, "GET /v1/cluster", "")
	j.ask(t, 200, "GET /v1/cluster/doctor", "")
	j.ask(t, 200, "POST /v1/cluster/transfer", `{"role": "partition", "partition": 1}`)
	j.ask(t, 404, "POST /v1/cluster/transfer", `{"role": "primary", "to": "absent"}`)
	j.ask(t, 200, "POST /v1/cluster/nodes/n3/drain", "")
	j.ask(t, 409, "POST /v1/cluster/transfer", `{"role": "primary", "to": "n3"}`)
	j.ask(t, 200, "POST /v1/cluster/nodes/n3/undrain", "")
	j.ask(t, 200, "DELETE /v1/cluster/nodes/n3", "")
}

func (j *judge) noQuorum(t *testing.T) {
	if err := j.cluster.Node("n2").Kill(); err != nil {
		t.Fatal(err)
	}
	j.ask(t, 503, "POST /v1/streams/plain/records", `{"id": 6}`)
	j.ask(t, 503, "GET /readyz", "")
	for _, path := range []string{"/v1/cluster", "/v1/cluster/doctor", "/v1/streams"} {
		j.ask(t, 200, "GET "+path, "")
	}
}
