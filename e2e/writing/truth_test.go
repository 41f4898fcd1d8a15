package writing_test

import (
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestAFlushCountsAFailureWhoseReceiptHasExpired(t *testing.T) {
	s := shared(t).stream(`"dedupe_window": "1s", "on_error": "pause", "flush": {"mode": "MANUAL_FLUSH", "batch_size": 2}, ` + singleNode)
	s.call(http.MethodPost, s.path+"/pause", "").is(http.StatusOK)
	first := s.post("", people(0, 1)+people(0, 1)).queued(2)
	s.post("", people(1, 2)).queued(1)
	s.put(`"dedupe_window": "1s", "on_error": "pause", "concurrency": "single_request_per_node", ` + manual + ", " + singleNode).is(http.StatusOK)
	s.call(http.MethodPost, s.path+"/resume", "").is(http.StatusOK)

	got := parse[api.Flushed](s.call(http.MethodPost, s.path+"/flush?wait=4s", ""), http.StatusMultiStatus)
	if got.Written != 1 || got.Failed != 1 || got.Queued != 1 || got.Errors[0].Batch != first.Batch {
		t.Errorf("the flush answered %+v", got)
	}
	s.call(http.MethodGet, s.path+"/batches/"+first.Batch, "").refused(http.StatusNotFound, "expired")
}

func TestARetryGetsItsReceiptWhateverHasChangedSince(t *testing.T) {
	s := shared(t).stream(`"on_invalid": "reject"`)
	body := `{"id": 1, "name": "a", "age": 3} {"id": 2, "name": "b", "age": 4}`
	s.write(body, keyHeader, "k").written(2)
	s.alter(kudu.DropColumn("age"))
	s.put(`"on_invalid": "reject"`).is(http.StatusOK) // which reads the table again
	s.write(body, keyHeader, "new").refused(http.StatusUnprocessableEntity, "nothing was accepted")
	s.write(body, keyHeader, "k").written(2)
	s.write(body+body, keyHeader, "k").refused(http.StatusUnprocessableEntity, "the key was used")

	s.put(`"records_path": "people"`).is(http.StatusOK)
	s.write(body, keyHeader, "k").written(2)
}

func TestARefusalForLackOfRoomAcceptsNothing(t *testing.T) {
	s := shared(t).stream(`"max_queue_bytes": "4KiB", "flush": {"mode": "AUTO_FLUSH_BACKGROUND"}`)
	s.call(http.MethodPost, s.path+"/pause", "").is(http.StatusOK)
	s.post("", `{"id": 1000, "name": "`+strings.Repeat("x", 5000)+`"}`).queued(1) // fills one partition
	for _, header := range [][]string{nil, nil, {keyHeader, "k"}} {
		problem := s.post("", people(0, 40), header...).refused(http.StatusServiceUnavailable, "its queue reached 4KiB")
		if received := s.status().Totals.Received; received != 1 || !strings.HasPrefix(problem.Detail, "nothing was accepted") || strings.Contains(problem.Detail, "Parts") {
			t.Fatalf("%d records are accepted after: %s", received, problem.Detail)
		}
	}
	s.call(http.MethodPost, s.path+"/resume", "").is(http.StatusOK)
	s.flush().is(http.StatusOK)
	s.write(people(0, 40)).written(40)
}

func TestAStallNamesItsRowAndFollowsAChangeOfSettings(t *testing.T) {
	cell := func(id uint64) [][]byte { return [][]byte{binary.LittleEndian.AppendUint64(nil, id)} }
	s := shared(t).streamOn(kudu.TableSpec{
		Name: kudutest.TableName(t), Columns: []kudu.Column{idColumn, nameColumn, ageColumn},
		RangeColumns: []string{"id"}, Ranges: []kudu.Range{{Lower: cell(10), Upper: cell(20)}},
	}, `"on_no_tablet": "wait", `+singleNode)
	s.post("wait=0s", people(10, 11)+people(3, 4), keyHeader, "late").is(http.StatusAccepted)
	s.await(func(status api.StreamStatus) bool {
		return strings.Contains(status.Stall, `record 1 of batch "late", with the key {"id":3}`)
	})
	s.put(`"on_no_tablet": "dead_letter", ` + singleNode).is(http.StatusOK)
	s.receipt("late").counts(http.StatusOK, verdict.Counts{Written: 1, Failed: 1}, "1 no_tablet")
}

func TestAStreamWithQueuedRecordsFollowsItsTableToANewName(t *testing.T) {
	node := shared(t)
	s, other := node.stream(""), node.stream("")
	s.write(people(0, 1)).written(1)
	s.alter(kudu.RenameTable(s.name + "_new"))
	queued := s.post("wait=0s", people(1, 20)).queued(19)
	s.await(func(status api.StreamStatus) bool { return strings.Contains(status.Stall, "does not exist") })

	for _, table := range []string{other.name, "missing"} {
		s.call(http.MethodPut, s.path, `{"table": "`+table+`"}`).refused(http.StatusConflict, "table is fixed")
	}
	s.name += "_new"
	s.put("").is(http.StatusOK)
	s.receipt(queued.Batch).written(19)
	s.holds(peopleRows(0, 20)...)
}
