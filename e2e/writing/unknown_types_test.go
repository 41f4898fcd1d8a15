package writing_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestAColumnOfAnUnknownTypeLeavesTheOthersWritable(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, Proxied: true})
	kudutest.ShowAsArray(cluster, "tags")
	site := newSite(t, gatewaytest.Start(t, cluster, 1).Nodes()[0], cluster)
	tags := kudu.Column{Name: "tags", Type: kudu.Binary, Nullable: true}

	s := site.stream(`"operation": "upsert"`, idColumn, tags, nameColumn)
	const records = `{"id": 1, "name": "a"}` + "\n" + `{"id": 2, "name": "b", "Tags": [1]}` + "\n" + `{"id": 3, "name": "c", "tags": null}`
	for _, unknownFields := range []string{"fail", "add_columns"} {
		s.put(`"operation": "upsert", "unknown_fields": "` + unknownFields + `"`).is(http.StatusOK)
		for _, e := range s.write(records).failed(1, "1 unknown_field Tags", "2 unknown_field tags").Errors {
			if !strings.Contains(e.Message, "a type that the gateway cannot write") {
				t.Errorf("under %s the reason is: %s", unknownFields, e.Message)
			}
		}
	}
	s.put(`"columns": {"tags": "labels"}`).refused(http.StatusBadRequest, "a type that the gateway cannot write")
	s.holds(`(int64 id=1, binary tags=NULL, string name="a")`)
	s.put(`"operation": "upsert", "unknown_fields": "ignore"`).is(http.StatusOK)
	s.write(records).written(3)
	if rows := s.call(http.MethodGet, "/v1/tables/"+s.name+"/rows?limit=1", ""); !strings.Contains(string(rows.Body), `{"id":1,"name":"a"}`) {
		t.Errorf("the rows are %s", rows.Body)
	}

	// Values that were queued for a column which is then made again as an array.
	s = site.stream(manual, idColumn, kudu.Column{Name: "tags", Type: kudu.String, Nullable: true})
	batch := s.post("", `{"id": 1, "tags": "x"}`+"\n"+`{"id": 2}`).queued(2).Batch
	s.alter(kudu.DropColumn("tags"), kudu.AddColumn(tags))
	s.flush()
	s.receipt(batch).counts(http.StatusOK, verdict.Counts{Written: 1, Failed: 1}, "0 invalid_value tags")
	s.holds("(int64 id=2, binary tags=NULL)")

	// No row can be inserted without this one.
	tags.Nullable = false
	name := kudutest.TableName(t)
	must(t, site.admin.CreateTable(t.Context(), kudu.TableSpec{Name: name, Columns: []kudu.Column{idColumn, tags}}))
	refusal := target{site, name, "/v1/streams/" + name}.put("")
	if refusal.refused(http.StatusBadRequest, `"tags"`); strings.Contains(string(refusal.Body), "upgrade Kudu") {
		t.Errorf("the advice is wrong: %s", refusal.Body)
	}
}
