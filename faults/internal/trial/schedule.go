package trial

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// A fault leaves every process running and every link whole when it returns.
type fault struct {
	name   string
	weight int // 0: once in a schedule, for it takes long
	inject func(*Trial, context.Context) error
}

const (
	kuduOutage = "kudu-outage"
	nodeDown   = "node-down"
	backlog    = "backlog"
)

var faults = []fault{
	{"kill-node", 5, (*Trial).killNode},
	{"kill-primary", 5, (*Trial).killPrimary},
	{"kill-in-a-file", 2, (*Trial).killPrimaryInAFile},
	{"kill-majority", 2, (*Trial).killMajority},
	{"kill-all", 3, (*Trial).killAll},
	{"pause-owner", 3, (*Trial).pauseOwner},
	{"late-write", 3, (*Trial).lateWrite},
	{"cut-network", 3, (*Trial).cutNetwork},
	{"stall-network", 3, (*Trial).stallNetwork},
	{"wipe-disk", 2, (*Trial).wipeDisk},
	{"damage-file", 4, (*Trial).damageFile},
	{"power-cut", 2, (*Trial).cutPowerOfOne},
	{"power-cut-all", 4, (*Trial).cutPowerOfAll},
	{"full-disk", 3, (*Trial).fillDisk},
	{"transfers", 5, (*Trial).transferInALoop},
	{"drain", 3, (*Trial).drain},
	{"rolling-restart", 2, (*Trial).restartInTurn},
	{"kill-tablet-server", 2, (*Trial).killTabletServer},
	{"kill-master", 2, (*Trial).killMaster},
	{"kill-broker", 2, (*Trial).killBroker},
	{"restart-broker", 1, (*Trial).restartBroker},
	{"pause-broker", 1, (*Trial).pauseBroker},
	{"lost-answers", 3, (*Trial).loseAnswers},
	{"remake-range", 2, (*Trial).remakeRange},
	{"forget-answers", 0, (*Trial).forgetAnswers},
	{"forget-writers", 0, (*Trial).forgetWriters},
	{"forget-early", 0, (*Trial).forgetEarly},
	{kuduOutage, 0, (*Trial).cutOffKudu},
	{backlog, 0, (*Trial).pileUp},
	{nodeDown, 0, (*Trial).floodWithANodeDown},
	{"busy-cores", 0, (*Trial).saturateCores},
}

// Kinds returns the names of the faults.
func Kinds() (names []string) {
	for _, f := range faults {
		names = append(names, f.name)
	}
	return names
}

// drawSchedule has every kind once if count allows, and draws the rest by weight.
func drawSchedule(random *rand.Rand, count int, only []string) ([]fault, error) {
	if count < 1 {
		return nil, errors.New("a schedule needs at least one fault")
	}
	for _, name := range only {
		if err := stream.OneOf("a kind of fault", name, Kinds()...); err != nil {
			return nil, err
		}
	}
	var schedule, urn []fault
	for _, f := range faults {
		if len(only) == 0 || slices.Contains(only, f.name) {
			schedule, urn = append(schedule, f), append(urn, slices.Repeat([]fault{f}, f.weight)...)
		}
	}
	if len(urn) == 0 {
		urn = slices.Clone(schedule)
	}
	for len(schedule) < count {
		schedule = append(schedule, urn[random.IntN(len(urn))])
	}
	random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	return schedule[:count], nil
}
