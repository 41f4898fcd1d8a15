package order

import (
	"net/http"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func TestAdvanceWritesAllThatBatchOutputHolds(t *testing.T) {
	for name, sent := range map[string]string{"the last is missing": "A1 A2 A3", "a gap, and the last": "A1 A3", "only a gap": "A1 A4"} {
		t.Run(name, func(t *testing.T) {
			f := shared(t).stream(t, ordered(`"maximum": 4, "on_timeout": "hold"`), `"outbound": "batch_output"`)
			held := f.leave(sent)
			group := must(f.advance(api.GroupChange{Group: "A"}))(t)
			if !group.Closed || group.Waiting != 0 {
				t.Fatalf("the group is left as %+v", group)
			}
			f.final(held)
			equal(t, f.applied(), sent)
			_, err := f.advance(api.GroupChange{Group: "A"})
			refused(t, err, http.StatusConflict, "no record waits")
		})
	}
}
