package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// repeats is how many refusals make a pattern. Fewer are somebody's typing mistake.
const repeats = 3

// Notes is what nodes have seen of a stream, and no log holds. Nodes send it to each other as JSON.
type Notes struct {
	Rejected    Refused   `json:"rejected,omitzero"`    // 4xx
	Unavailable Refused   `json:"unavailable,omitzero"` // 503
	AcceptedAt  time.Time `json:"accepted_at,omitzero"`

	// Written and Failed count the verdicts of the last minute or so.
	Written   int       `json:"written,omitempty"`
	Failed    int       `json:"failed,omitempty"`
	WrittenAt time.Time `json:"written_at,omitzero"`
	// UncoveredAt is when a row last failed because no range covers it.
	UncoveredAt time.Time `json:"uncovered_at,omitzero"`

	LongestWait time.Duration `json:"longest_wait,omitempty"` // of a record that waits for its turn
	Upkeep      string        `json:"upkeep,omitempty"`       // why the table's ranges are not kept up
}

// Refused is one kind of refusal.
type Refused struct {
	Count  int64         `json:"count"`
	Latest []api.Refusal `json:"latest"` // newest first, and at most repeats
}

func (r *Refused) add(other Refused) {
	latest := slices.Concat(other.Latest, r.Latest)
	slices.SortStableFunc(latest, func(a, b api.Refusal) int { return b.Time.Compare(a.Time) })
	r.Count, r.Latest = r.Count+other.Count, latest[:min(repeats, len(latest))]
}

// repeatedSince reports whether there has been a pattern of refusals after that time.
func (r *Refused) repeatedSince(since time.Time) bool {
	return len(r.Latest) == repeats && r.Latest[repeats-1].Time.After(since)
}

// Add adds another node's notes.
func (n *Notes) Add(other Notes) {
	n.Rejected.add(other.Rejected)
	n.Unavailable.add(other.Unavailable)
	n.Written, n.Failed = n.Written+other.Written, n.Failed+other.Failed
	n.AcceptedAt = later(n.AcceptedAt, other.AcceptedAt)
	n.WrittenAt = later(n.WrittenAt, other.WrittenAt)
	n.UncoveredAt = later(n.UncoveredAt, other.UncoveredAt)
	n.LongestWait = max(n.LongestWait, other.LongestWait)
	n.Upkeep = cmp.Or(n.Upkeep, other.Upkeep)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (n *Notes) refusals(mayRead bool) api.Refusals {
	refusals := api.Refusals{Rejected: n.Rejected.Count, Unavailable: n.Unavailable.Count}
	all := n.Rejected
	if all.add(n.Unavailable); len(all.Latest) > 0 {
		last := all.Latest[0]
		if refusals.Last = &last; !mayRead {
			last.Reason = Withheld
		}
	}
	return refusals
}
