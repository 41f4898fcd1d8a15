package trial

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func drawNames(t *testing.T, seed uint64, count int, only ...string) (names []string) {
	t.Helper()
	schedule, err := drawSchedule(rand.New(rand.NewPCG(seed, 0)), count, only)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range schedule {
		names = append(names, f.name)
	}
	return names
}

func TestTheSeedDecidesTheSchedule(t *testing.T) {
	if first := drawNames(t, 1, 200); !slices.Equal(first, drawNames(t, 1, 200)) || slices.Equal(first, drawNames(t, 2, 200)) {
		t.Error("want one schedule for one seed, and another for another")
	}
}

func TestAScheduleHasEveryKindAndTheLongOnesOnce(t *testing.T) {
	for _, count := range []int{len(faults), 200} {
		drawn := map[string]int{}
		for _, name := range drawNames(t, 1, count) {
			drawn[name]++
		}
		for _, f := range faults {
			if times := drawn[f.name]; times == 0 || f.weight == 0 && times > 1 {
				t.Errorf("%s is %d times among %d faults", f.name, times, count)
			}
		}
	}
}

func TestOnlyTheKindsAskedForAreDrawn(t *testing.T) {
	if got := drawNames(t, 1, 2, kuduOutage); !slices.Equal(got, []string{kuduOutage, kuduOutage}) {
		t.Errorf("got %q", got)
	}
	if _, err := drawSchedule(nil, 1, []string{"meteor"}); err == nil || !strings.Contains(err.Error(), "meteor") {
		t.Errorf("an unknown kind gives %v", err)
	}
}
