package writing_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// onEachNode makes a stream, and returns it as each node serves it.
func onEachNode(t *testing.T, cluster *gatewaytest.Cluster, settings string) (targets []target) {
	s := newSite(t, cluster.Nodes()[0], kudutest.Shared(t)).stream(settings)
	for _, s.node = range cluster.Nodes() {
		targets = append(targets, s)
	}
	return targets
}

// atOnce sends one request to each target at the same time, and again while it gets a 503.
func atOnce(targets []target, send func(at int, s target) answer) []answer {
	answers := make([]answer, len(targets))
	var group sync.WaitGroup
	for at, s := range targets {
		group.Go(func() {
			gatewaytest.Eventually(s.t, func() error {
				if answers[at] = send(at, s); answers[at].Status == http.StatusServiceUnavailable {
					return fmt.Errorf("%s", answers[at].Body)
				}
				return nil
			})
		})
	}
	group.Wait()
	return answers
}

func TestThreeNodesActAsOne(t *testing.T) {
	t.Parallel()
	cluster := gatewaytest.Start(t, kudutest.Shared(t), 3)

	t.Run("a key holds on every node", func(t *testing.T) {
		nodes := onEachNode(t, cluster, "")
		for _, reply := range atOnce(nodes, func(_ int, s target) answer { return s.write(people(0, 40), keyHeader, "k") }) {
			reply.written(40)
		}
		nodes[1].write(people(40, 80), keyHeader, "k").is(http.StatusUnprocessableEntity)
		nodes[2].receipt("k").written(40)
		nodes[0].holds(peopleRows(0, 40)...)
	})

	t.Run("a table and its columns are made once, and no record fails meanwhile", func(t *testing.T) {
		first := newSite(t, cluster.Nodes()[0], kudutest.Shared(t)).many("${kind}", `"tables": {"create": true, "key": ["id"]}`)
		var nodes []target
		for _, node := range slices.Repeat(cluster.Nodes(), 3) {
			nodes = append(nodes, target{newSite(t, node, kudutest.Shared(t)), first.name, first.path})
		}
		for round := range 30 {
			for _, reply := range atOnce(nodes, func(at int, s target) answer {
				return s.write(fmt.Sprintf(`{"kind": "t%d", "id": %d, "c%d": 1}`, round/10, round*len(nodes)+at, round))
			}) {
				reply.written(1)
			}
		}
	})

	t.Run("of three bodies with one key, one is taken", func(t *testing.T) {
		nodes := onEachNode(t, cluster, "")
		answers := atOnce(nodes, func(at int, s target) answer { return s.write(people(40*at, 40*at+40), keyHeader, "k") })
		winner := slices.IndexFunc(answers, func(a answer) bool { return a.Status == http.StatusOK })
		for at, reply := range answers {
			if at != winner {
				reply.is(http.StatusUnprocessableEntity)
			}
		}
		nodes[0].holds(peopleRows(40*winner, 40*winner+40)...)
	})

	t.Run("a flush is cluster-wide", func(t *testing.T) {
		nodes := onEachNode(t, cluster, manual)
		for at, s := range nodes {
			s.post("", people(20*at, 20*at+20)).queued(20)
		}
		if flushed := parse[api.Flushed](nodes[1].flush(), http.StatusOK); flushed.Written != 60 {
			t.Errorf("the flush answered %+v", flushed)
		}
		nodes[0].holds(peopleRows(0, 60)...)
	})

	t.Run("a schema is known everywhere at once", func(t *testing.T) {
		nodes := onEachNode(t, cluster, "")
		id := nodes[0].register(personSchema)
		nodes[2].post("schema="+id+"&"+untilFinal, personDatums(t, 0, 3), "Content-Type", avroType).written(3)
	})

	t.Run("all add columns at once", func(t *testing.T) {
		nodes := onEachNode(t, cluster, `"unknown_fields": "add_columns"`)
		for _, reply := range atOnce(nodes, func(at int, s target) answer {
			return s.write(fmt.Sprintf(`{"id": %d, "name": "x", "common": %d, "own%d": true}`, at, at, at), keyHeader, s.node.ID)
		}) {
			reply.written(1)
		}
		want := []string{
			"(int64 id=0, int64 common=0, bool own0=true, bool own1=NULL, bool own2=NULL)",
			"(int64 id=1, int64 common=1, bool own0=NULL, bool own1=true, bool own2=NULL)",
			"(int64 id=2, int64 common=2, bool own0=NULL, bool own1=NULL, bool own2=true)",
		}
		if got := kudutest.Scan(t, nodes[0].kudu, nodes[0].name, "--columns=id,common,own0,own1,own2"); !slices.Equal(got, want) {
			t.Errorf("the rows are %q", got)
		}
	})
}
