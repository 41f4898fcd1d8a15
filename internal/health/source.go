package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// youngFile ends the one obstacle of a directory source that time removes.
const youngFile = "is younger than source.min_age, and files after it in name order wait for it"

func (s *Stream) sourceTroubles() []trouble {
	switch {
	case s.Source == nil:
		return nil
	case s.Definition.Kafka() != nil:
		return s.kafkaTroubles()
	case s.Source.Error == "":
		return nil
	}
	found := trouble{
		state: api.StreamStalled, code: api.FindingSourceHeld, problem: "The source is held up", reason: s.Source.Error,
		remedy: "Mend that on the primary, which `gateway cluster status` names. The source goes on by itself.",
	}
	if strings.HasSuffix(s.Source.Error, youngFile) {
		found.state, found.remedy = api.StreamRunning, "If this lasts, something still writes that file. "+s.command("stream show", "")+" counts the files loaded."
	}
	return []trouble{found}
}

func (s *Stream) kafkaTroubles() (found []trouble) {
	in := func(state string) []api.KafkaPartition {
		return slices.DeleteFunc(slices.Clone(s.Source.Partitions), func(p api.KafkaPartition) bool { return p.State != state })
	}
	if stopped := in(api.KafkaStopped); len(stopped) > 0 {
		first := stopped[0]
		found = append(found, trouble{
			state: api.StreamStalled, code: api.FindingKafkaStopped, problem: describePartitions(stopped, "stopped"), reason: first.Error,
			remedy: "Choose where it goes on, as with " +
				s.command("stream seek", fmt.Sprintf(" --topic %s --partition %d --to earliest", shellWord(first.Topic), first.Partition)) + ".",
		})
	}
	held := trouble{
		state: api.StreamStalled, code: api.FindingSourceHeld, problem: "The source is held up", reason: s.Source.Error,
		remedy: "Mend that, and the source goes on by itself. " + s.command("stream show", "") + " lists its partitions.",
	}
	if waiting := in(api.KafkaWaiting); len(waiting) > 0 {
		held.problem, held.reason = describePartitions(waiting, "held up"), waiting[0].Error
	} else if len(found) > 0 || s.Source.Error == "" {
		return found
	}
	return append(found, held)
}

func describePartitions(partitions []api.KafkaPartition, state string) string {
	first := partitions[0]
	if len(partitions) == 1 {
		return fmt.Sprintf("Partition %d of topic %q is %s at offset %d", first.Partition, first.Topic, state, first.Offset)
	}
	return fmt.Sprintf("%d of Kafka's partitions are %s, the first being %d of topic %q at offset %d", len(partitions), state, first.Partition, first.Topic, first.Offset)
}
