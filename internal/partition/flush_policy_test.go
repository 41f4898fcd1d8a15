package partition

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

func definitionWith(t *testing.T, settings ...string) *stream.Definition {
	t.Helper()
	definition, err := stream.Parse([]byte("{" + strings.Join(append(settings, `"table": "t"`), ", ") + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return definition
}

func TestWhenAFlushIsDue(t *testing.T) {
	const (
		syncMode   = `"flush": {"batch_size": 10}`
		background = `"flush": {"batch_size": 10, "mode": "AUTO_FLUSH_BACKGROUND", "interval": "3s"}`
		manual     = `"flush": {"batch_size": 10, "mode": "MANUAL_FLUSH"}`
		clock      = time.Minute
	)
	upToTen, exactlyTen := &journal.Cut{MaxRows: 10}, &journal.Cut{MinRows: 10, MaxRows: 10}
	for name, c := range map[string]struct {
		settings string
		backlog  journal.Backlog
		arriving int
		cut      *journal.Cut
		dueIn    time.Duration
	}{
		"sync, all cut":          {settings: syncMode, backlog: journal.Backlog{Taken: 4, Enqueued: 4}},
		"sync, a queued row":     {settings: syncMode, backlog: journal.Backlog{Enqueued: 1}, cut: upToTen},
		"sync, an arriving row":  {settings: syncMode, arriving: 1, cut: upToTen},
		"paused, even when full": {settings: syncMode, backlog: journal.Backlog{Enqueued: 50, Forced: 50, Full: true, Stopped: true}},

		"background, young rows":     {settings: background, backlog: journal.Backlog{Enqueued: 9, Since: clock - time.Second}, dueIn: 2 * time.Second},
		"background, at its time":    {settings: background, backlog: journal.Backlog{Enqueued: 1, Since: clock - 3*time.Second}, cut: upToTen},
		"background, a whole batch":  {settings: background, backlog: journal.Backlog{Enqueued: 10, Since: clock}, cut: exactlyTen},
		"background, only arrivals":  {settings: background, arriving: 9},
		"background, forced at once": {settings: background, backlog: journal.Backlog{Enqueued: 5, Forced: 5, Since: clock}, cut: &journal.Cut{MaxRows: 5}},

		"manual, old rows":           {settings: manual, backlog: journal.Backlog{Taken: 5, Enqueued: 14}},
		"manual, arrivals may fill":  {settings: manual, backlog: journal.Backlog{Enqueued: 9}, arriving: 1, cut: exactlyTen},
		"manual, only forced rows":   {settings: manual, backlog: journal.Backlog{Taken: 2, Forced: 5, Enqueued: 9}, cut: &journal.Cut{MaxRows: 3}},
		"manual, forced in batches":  {settings: manual, backlog: journal.Backlog{Forced: 25, Enqueued: 25}, cut: upToTen},
		"manual, an earlier request": {settings: manual, backlog: journal.Backlog{Taken: 5, Forced: 5, Enqueued: 9}},
		"manual, a full queue":       {settings: manual, backlog: journal.Backlog{Enqueued: 1, Full: true}, cut: upToTen},

		"a whole unit goes at once": {
			settings: manual + `, "outbound": "batch_output"`, backlog: journal.Backlog{Enqueued: 1}, cut: &journal.Cut{MaxRows: 10, WholeUnits: true},
		},
		"one request to a flush": {
			settings: syncMode + `, "concurrency": "single_request_per_node"`, arriving: 1, cut: &journal.Cut{MaxRows: 10, OneRequest: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cut, dueIn := planCut(definitionWith(t, c.settings), c.backlog, c.arriving, clock)
			if !cmp.Equal(cut, c.cut) || dueIn != c.dueIn {
				t.Errorf("got %+v, due in %s; want %+v, due in %s", cut, dueIn, c.cut, c.dueIn)
			}
		})
	}
}
