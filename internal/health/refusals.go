package health

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// A producer that gets a 503 is told to come back in a second, so a longer silence means that they have ended.
const unavailableMemory = 10 * time.Second

// refusalTroubles goes by the answers that producers got, given what has been found so far.
func (s *Stream) refusalTroubles(soFar []trouble) (found []trouble) {
	notes := &s.Whole.Notes
	explained := slices.ContainsFunc(soFar, func(t trouble) bool { return t.state == api.StreamRefusing })
	if !explained && notes.Unavailable.repeatedSince(later(notes.AcceptedAt, s.Now.Add(-unavailableMemory))) {
		found = append(found, trouble{
			state: api.StreamRefusing, code: api.FindingWritesUnavailable, problem: "Writes get a 503", reason: notes.Unavailable.Latest[0].Reason,
			remedy: "Mend that, and have producers send again with the same Idempotency-Key. " + s.command("stream show", "") + " counts the refusals.",
		})
	}
	if notes.Rejected.repeatedSince(s.Now.Add(-recently)) {
		last := notes.Rejected.Latest[0]
		rejected := trouble{
			state: api.StreamWarning, code: api.FindingWritesRejected, reason: last.Reason,
			problem: fmt.Sprintf("Some writes of the last minute were rejected, the last with a %d", last.Status),
			remedy:  mendProducer(last.Status) + " " + s.command("stream show", "") + " counts the refusals.",
		}
		if s.Now.Sub(notes.AcceptedAt) > recently {
			rejected.state, rejected.problem = api.StreamRefusing, fmt.Sprintf("All writes of the last minute were rejected, the last with a %d", last.Status)
		}
		found = append(found, rejected)
	}
	return found
}

func mendProducer(status int) string {
	const drops = " It may have dropped those batches."
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return "Give the producer a token of --tokens-file with the write role for this stream." + drops
	}
	return "Mend the producer, or the stream's settings." + drops
}

// JudgeStrays gives the doctor's finding, if any, about the writes to streams that do not exist.
func JudgeStrays(notes Notes, now time.Time, mayRead bool) []api.Finding {
	if !notes.Rejected.repeatedSince(now.Add(-recently)) {
		return nil
	}
	last := notes.Rejected.Latest[0]
	found := trouble{problem: fmt.Sprintf("Writes of the last minute went to streams that do not exist, and the last got a %d", last.Status), reason: last.Reason}
	return []api.Finding{{
		Code: api.FindingUnknownStream, Severity: api.SeverityWarning, Problem: found.sentence(mayRead),
		Remedy: "Compare the producer's URL with `gateway stream list`, or make the stream with `gateway stream apply`. The producer may have dropped those batches.",
	}}
}
