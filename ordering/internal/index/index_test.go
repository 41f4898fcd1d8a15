package index

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
)

type item struct{ name string }

func (i *item) Name() string { return i.name }

func TestATableAgreesWithAMapAsItGrowsAndShrinks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, names := range []int{6, 50, 3000} {
		var table Table[item, *item]
		model := map[string]*item{}
		for _, addsInTen := range []int{9, 5, 1, 7, 0} {
			for range 10_000 {
				name := strconv.Itoa(random.IntN(names))
				found := table.Get([]byte(name))
				if found != model[name] {
					t.Fatalf("%q: Get gave %v, want %v", name, found, model[name])
				}
				if add := random.IntN(10) < addsInTen; add && found == nil {
					model[name] = &item{name}
					table.Add(model[name])
				} else if !add && found != nil {
					table.Remove(found)
					delete(model, name)
				}
			}
			listed := map[string]*item{}
			for found := range table.All() {
				listed[found.name] = found
			}
			if !maps.Equal(listed, model) || table.Len() != len(model) || len(table.slots) > 8*max(1, len(model)) {
				t.Fatalf("%d items listed and %d counted in %d slots, want %d", len(listed), table.Len(), len(table.slots), len(model))
			}
		}
	}
}
