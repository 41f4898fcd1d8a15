package writing_test

import (
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestStreamsAreCheckedListedAndChanged(t *testing.T) {
	s := shared(t).stream(`"operation": "upsert"`)
	shown := s.call(http.MethodGet, s.path, "")
	s.call(http.MethodPut, s.path, string(shown.Body)).is(http.StatusOK)
	listed := parse[api.Streams](s.call(http.MethodGet, "/v1/streams", ""), http.StatusOK).Streams
	at := slices.IndexFunc(listed, func(each api.Stream) bool { return each.Name == s.name })
	if at < 0 || listed[at].Operation != "upsert" || listed[at].Flush.BatchSize != 10000 || listed[at].Status.ID != s.status().ID {
		t.Errorf("the stream is not listed as it was put: %s", shown.Body)
	}

	s.put(singleNode).refused(http.StatusConflict, "routing")
	s.put(`"flsh": {}`).refused(http.StatusBadRequest, "flsh")
	s.put(`"flush": {"mode": "SOMETIMES"}`).refused(http.StatusBadRequest, "AUTO_FLUSH_SYNC")
	s.put(`"columns": {"height": "h"}`).refused(http.StatusBadRequest, "height")
	for definition, cause := range map[string]string{
		`{"table": "no_such_table"}`:                                  "no table",
		`{"table": "gateway_dead_letters"}`:                           "dead letters",
		`{"table": "${day}"}`:                                         "fixed text",
		`{"table": "` + s.name + `", "sequence": {"column": "name"}}`: "integer column",
		``: "",
	} {
		s.call(http.MethodPut, s.path+"_new", definition).refused(http.StatusBadRequest, cause)
	}
	for _, route := range [][2]string{{"GET", ""}, {"DELETE", ""}, {"POST", "/flush"}, {"POST", "/pause"}, {"GET", "/batches/b"}, {"POST", "/dead-letters/replay"}} {
		s.call(route[0], s.path+"_new"+route[1], "").refused(http.StatusNotFound, "no such stream")
	}
}

func TestTablesAreMadeDescribedAndPeekedAt(t *testing.T) {
	node := shared(t)
	table := api.Table{Name: "impala::db." + kudutest.TableName(t) + " é/x", Columns: []api.Column{
		{Name: "id", Type: "INT64", Key: true},
		{Name: "price", Type: "DECIMAL", Precision: 9, Scale: 2, Nullable: true},
		{Name: "code", Type: "VARCHAR", Length: 3, Nullable: true},
	}}
	_, err := node.node.Client().CreateTable(t.Context(), table)
	must(t, err)
	path := "/v1/tables/" + url.PathEscape(table.Name)
	if got := parse[api.Table](node.call(http.MethodGet, path, ""), http.StatusOK); !reflect.DeepEqual(got, table) {
		t.Errorf("the table is %+v", got)
	}
	if names := parse[api.Tables](node.call(http.MethodGet, "/v1/tables", ""), http.StatusOK).Tables; !slices.Contains(names, table.Name) {
		t.Errorf("the tables are %q", names)
	}

	s := target{node, table.Name, "/v1/streams/" + kudutest.TableName(t)}
	s.put("").is(http.StatusCreated)
	s.write(`{"id": 9007199254740993, "price": 1.5, "code": "abc"}`).written(1)
	if got := string(node.call(http.MethodGet, path+"/rows", "").Body); got != `{"rows":[{"id":9007199254740993,"price":1.50,"code":"abc"}]}` {
		t.Errorf("the rows are %s", got)
	}
	s.write(`{"id": 1} {"id": 2} {"id": 3}`).written(3)
	if rows := parse[api.Rows](node.call(http.MethodGet, path+"/rows?limit=2", ""), http.StatusOK).Rows; len(rows) != 2 {
		t.Errorf("a limit of 2 gives %s", rows)
	}

	node.call(http.MethodGet, "/v1/tables/no_such_table/rows", "").refused(http.StatusNotFound, "no_such_table")
	node.call(http.MethodPost, "/v1/tables", `{"name": `+asJSON(t, table.Name)+`, "columns": [{"name": "id", "type": "INT64", "key": true}]}`).is(http.StatusConflict)
	for wanted, cause := range map[string]string{
		`"columns": [{"name": "id", "type": "BIGINT", "key": true}]`:                       "BIGINT",
		`"columns": [{"name": "id", "type": "INT64"}]`:                                     "key",
		`"columns": [{"name": "id", "type": "DOUBLE", "key": true}]`:                       "key",
		`"columns": [{"name": "id", "type": "INT64", "key": true}], "replicas": 5`:         "replica",
		`"columns": [{"name": "id", "type": "INT64", "key": true}], "buckets": 4294967298`: "buckets",
		`"colums": []`: "colums",
	} {
		node.call(http.MethodPost, "/v1/tables", `{"name": "refused", `+wanted+`}`).refused(http.StatusBadRequest, cause)
	}
}
