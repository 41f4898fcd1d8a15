// Package flowmix lists, for tests, every mix of the settings that decide when a row may go.
package flowmix

import "fmt"

// All returns each mix as the members of a definition. Records have their group in the field g and
// their order, from 0 to maximum, in n. The column seq takes sequence numbers.
func All(maximum int) []string {
	order := func(onTimeout string) string {
		return fmt.Sprintf(`"enforce_order": {"group": "${g}", "order": "n", "maximum": %d, "inactive_timeout": "0s", "on_timeout": %q}`,
			maximum, onTimeout)
	}
	const sequence = `"sequence": {"column": "seq", "group": "${g}"}`
	mixes := []string{`"routing": {"key": ["g"]}`, sequence, order("overtake"), order("fail") + ", " + sequence}
	for _, choices := range [][]string{
		{`"concurrency": "unbounded"`, `"concurrency": "single_request_per_node"`, `"concurrency": "single_batch_per_node"`},
		{`"concurrent_tasks": 0`, `"concurrent_tasks": 1`, `"concurrent_tasks": 2`},
		{`"outbound": "stream_when_available"`, `"outbound": "batch_output"`},
		{
			`"flush": {"batch_size": 7, "mode": "AUTO_FLUSH_SYNC"}`,
			`"flush": {"batch_size": 7, "mode": "AUTO_FLUSH_BACKGROUND"}`,
			`"flush": {"batch_size": 7, "mode": "MANUAL_FLUSH"}`,
		},
	} {
		var longer []string
		for _, mix := range mixes {
			for _, choice := range choices {
				longer = append(longer, mix+", "+choice)
			}
		}
		mixes = longer
	}
	return mixes
}
