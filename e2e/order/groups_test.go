package order

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func (f *fixture) advance(change api.GroupChange) (stream.GroupState, error) {
	return f.gateway.AdvanceGroup(f.t.Context(), f.name, change)
}

func (f *fixture) reset(change api.GroupChange) (stream.GroupState, error) {
	return f.gateway.ResetGroup(f.t.Context(), f.name, change)
}

func to(group string, number int64) api.GroupChange {
	return api.GroupChange{Group: group, To: &number}
}

func TestGroupsArePagedByNameAcrossPartitions(t *testing.T) {
	f := shared(t).stream(t, ordered())
	var body strings.Builder
	var all, stalled []string
	for i := range 25 {
		name, order := fmt.Sprintf("é/%02d &", i), 1
		if all = append(all, name); i%3 == 0 {
			stalled, order = append(stalled, name), 2
		}
		fmt.Fprintf(&body, `{"g": %q, "n": %d}`+"\n", name, order)
	}
	f.leave(body.String())
	for onlyStalled, want := range map[bool][]string{false: all, true: stalled} {
		var names []string
		for filter, more := (client.GroupFilter{Stalled: onlyStalled, Limit: 3}), true; more; more = filter.After != "" {
			page := f.groups(filter)
			equal(t, len(page.Groups), min(3, len(want)-len(names)))
			for _, group := range page.Groups {
				names = append(names, group.Group)
			}
			filter.After = page.Next
		}
		equal(t, names, want)
	}
	_, err := f.gateway.Groups(t.Context(), f.name, client.GroupFilter{After: "?"})
	refused(t, err, http.StatusBadRequest, "after")
}

func TestAStuckGroupIsFoundAndAdvanced(t *testing.T) {
	f := shared(t).stream(t, ordered(`"on_timeout": "hold"`))
	before := time.Now().Truncate(time.Microsecond)
	early := f.leave("A1 A4 A5 A8 B1")
	stuck := f.groups(client.GroupFilter{Stalled: true}).Groups
	if since := *stuck[0].WaitingSince; since.Before(before) || since.After(time.Now()) {
		t.Errorf("waiting since %s, but sent at %s", since, before)
	}
	stuck[0].WaitingSince, stuck[0].Partition = nil, 0
	equal(t, stuck, []stream.GroupState{{Group: "A", Expected: new(int64(2)), Lowest: new(int64(4)), Waiting: 3}})

	equal(t, *must(f.advance(api.GroupChange{Group: "A"}))(t).Expected, 6)
	equal(t, *must(f.advance(to("A", 20)))(t).Expected, 20)
	equal(t, f.final(early).Counts, verdict.Counts{Received: 5, Written: 5, Overtook: 2})
	equal(t, f.applied(), "A1 A4 A5 A8 B1")

	_, err := f.advance(to("A", 3))
	refused(t, err, http.StatusConflict, "only a reset")
	_, err = f.advance(api.GroupChange{Group: "A"})
	refused(t, err, http.StatusConflict, "no record waits")
	_, err = f.advance(to("C", 3))
	refused(t, err, http.StatusNotFound, "no such group")
	_, err = f.advance(api.GroupChange{})
	refused(t, err, http.StatusBadRequest, "must name a group")
}

func TestAResetTakesAGroupBackButSkipsNothing(t *testing.T) {
	f := shared(t).stream(t, ordered())
	early := f.leave("A1 A2 A4")
	_, err := f.reset(api.GroupChange{Group: "A"})
	refused(t, err, http.StatusConflict, "advance it first")
	_, err = f.reset(to("A", 5))
	refused(t, err, http.StatusConflict, "order 4 waits")

	equal(t, *must(f.reset(to("A", 2)))(t).Expected, 2)
	f.write("A2 A3")
	f.final(early)
	must(f.reset(api.GroupChange{Group: "A"}))(t)
	equal(t, f.status().Groups, 0)
	f.write("A1")
	equal(t, f.applied(), "A1 A2 A2 A3 A4 A1")
}

func TestACounterIsRaisedButNeverLowered(t *testing.T) {
	for name, settings := range map[string][]string{
		"alone":              {counted},
		"with enforce_order": {counted, ordered()},
	} {
		t.Run(name, func(t *testing.T) {
			f := shared(t).stream(t, settings...)
			raise := func(group string, number int64) (stream.GroupState, error) {
				return f.advance(api.GroupChange{Group: group, To: &number, Counter: name == "with enforce_order"})
			}
			f.write("A1")
			equal(t, *must(raise("A", 50))(t).NextSequence, 50)
			_, err := raise("A", 49)
			refused(t, err, http.StatusConflict, "at least 50")
			_, err = raise("A", 1<<62+1)
			refused(t, err, http.StatusBadRequest, "2^62")
			must(raise("B", 70))(t) // before its first record, as when taking over from another system
			f.write("A2 B1")
			equal(t, f.applied(), "A1#1 A2#50 B1#70")
		})
	}
}

func TestWithARoutingKeyOnlyACounterInUseCanBeRaised(t *testing.T) {
	f := shared(t).stream(t, `"sequence": {"column": "seq", "group": "${g}-${n}"}`, `"routing": {"key": ["g"]}`)
	_, err := f.advance(to("A-1", 50))
	refused(t, err, http.StatusNotFound, "first record")
	f.write("A1")
	must(f.advance(to("A-1", 50)))(t)
	f.write("A1 A2")
	equal(t, f.applied(), "A1#1 A1#50 A2#1")
}

func TestAPlainStreamHasNoGroups(t *testing.T) {
	f := shared(t).stream(t)
	equal(t, f.groups(client.GroupFilter{}), api.Groups{Groups: []stream.GroupState{}})
	_, err := f.advance(to("A", 1))
	refused(t, err, http.StatusConflict, "neither enforce_order nor sequence")
}
