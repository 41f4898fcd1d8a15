package order

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
)

// The records here are invalid: they are routed like any other, and a dead letter's id names its partition.
func TestRoutingKeepsTogetherWhatItShould(t *testing.T) {
	const requests, perRequest = 24, 24
	sameRequest := func(letter api.DeadLetter) string { return letter.Batch }
	sameGroup := func(letter api.DeadLetter) string { return fmt.Sprint(letter.Index) }
	for name, c := range map[string]struct {
		routing  string
		together func(api.DeadLetter) string
		used     int
	}{
		"primary key": {`{}`, sameGroup, partitions},
		"field":       {`{"key": ["region"]}`, func(letter api.DeadLetter) string { return fmt.Sprint(letter.Index / 2) }, partitions},
		"attribute":   {`{"key": ["tenant"]}`, sameRequest, partitions},
		"round_robin": {`{"strategy": "round_robin"}`, sameRequest, partitions},
		"single_node": {`{"strategy": "single_node"}`, sameRequest, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := shared(t).stream(t, `"unknown_fields": "ignore"`, `"routing": `+c.routing)
			for request := range requests {
				var body strings.Builder
				for index := range perRequest {
					fmt.Fprintf(&body, `{"g": "g%d", "region": %d, "tenant": "overridden", "n": "bad"}`+"\n", index, index/2)
				}
				batch := withAttributes(body.String(), "tenant", fmt.Sprint(request))
				batch.Key = fmt.Sprint("request-", request)
				f.post(batch, http.StatusMultiStatus)
			}
			homes, used := map[string]string{}, map[string]bool{}
			for _, letter := range f.deadLetters(requests * perRequest) {
				partition, key := strings.Split(letter.ID, "-")[1], c.together(letter)
				if home, seen := homes[key]; seen && home != partition {
					t.Fatalf("%s went to partitions %s and %s", key, home, partition)
				}
				homes[key], used[partition] = partition, true
			}
			equal(t, slices.Sorted(maps.Keys(used)), []string{"00", "01", "02", "03"}[:c.used])
		})
	}
}

func TestAKeyKeepsItsOrderOfAcceptanceAcrossFormats(t *testing.T) {
	f := shared(t).stream(t, `"routing": {"key": ["n"]}`, `"flush": {"mode": "MANUAL_FLUSH", "batch_size": 3}`)
	f.leave("C7")
	f.post(client.Batch{ContentType: "text/csv", Body: []byte("g,n\nB,7\n")}, http.StatusAccepted)
	f.leave(`{"g": "A", "n": "7"}`)
	// Only three rows on one partition make a batch.
	eventually(t, "C7 B7 A7", func() string { return spell(f.rows()) })
}
