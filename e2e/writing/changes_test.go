package writing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func TestAWriteWhoseStreamIsDeletedIsNotCalledWritten(t *testing.T) {
	s := shared(t).stream(manual)
	replies := make(chan answer, 1)
	go func() {
		defer close(replies)
		replies <- s.write(people(0, 1))
	}()
	s.await(func(status api.StreamStatus) bool { return status.Totals.Queued == 1 })
	s.call(http.MethodDelete, s.path+"?force=true", "").is(http.StatusNoContent)
	reply, answered := <-replies
	switch {
	case !answered:
	case reply.Status == http.StatusAccepted: // the owner had given a first receipt by then
		reply.queued(1)
	default:
		reply.refused(http.StatusServiceUnavailable, "was deleted")
	}
	s.holds()
}

func TestARetryThatSplitsAnotherWayGetsNoReceipt(t *testing.T) {
	const settings = `"operation": "upsert", "unknown_fields": "ignore", "columns": {"id": %q}`
	s := shared(t).stream(fmt.Sprintf(settings, "same"))
	var body strings.Builder
	for n := range 40 {
		fmt.Fprintf(&body, `{"same": 1, "own": %d, "name": "p"}`+"\n", n)
	}
	s.write(body.String(), keyHeader, "k").written(40)
	s.put(fmt.Sprintf(settings, "same") + `, "ignore_nulls": true`).is(http.StatusOK)
	s.write(body.String(), keyHeader, "k").written(40)
	s.put(fmt.Sprintf(settings, "own")).is(http.StatusOK)
	s.write(body.String(), keyHeader, "k").refused(http.StatusConflict, "other keys")
}
