package writing_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestAcknowledgedRecordsSurviveAKill(t *testing.T) {
	node := private(t)
	held, flowing := node.stream(manual), node.stream(`"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 7}`)
	held.post("", people(0, 100), keyHeader, "held").queued(100)
	var batches []string
	for first := 0; first < 1000; first += 100 {
		batches = append(batches, parse[api.Receipt](flowing.post("", people(first, first+100)), http.StatusAccepted).Batch)
	}
	node.restart()

	for _, batch := range batches {
		flowing.receipt(batch).written(100)
	}
	flowing.holds(peopleRows(0, 1000)...)
	held.post("", people(0, 100), keyHeader, "held").queued(100)
	held.flush().is(http.StatusOK)
	held.holds(peopleRows(0, 100)...)
}

func TestAKillBetweenKudusAnswerAndItsRecordKeepsTheVerdicts(t *testing.T) {
	s := proxied(t).stream(singleNode + `, "flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 10, "interval": "1h"}`)
	s.write(people(0, 10)).written(10) // opens the connection, whose next reply is the write's
	link := s.kudu.TabletServers()[0].Proxy()
	link.HoldReplies()
	batch := s.post("", people(9, 19)).queued(10).Batch
	gatewaytest.Eventually(t, func() error {
		if link.HeldReplies() == 0 {
			return errors.New("no answer from Kudu yet")
		}
		return nil
	})
	must(t, s.node.Kill())
	link.Disconnect()
	link.Heal()
	s.holds(peopleRows(0, 19)...)

	s.restart()
	s.receipt(batch).counts(http.StatusOK, verdict.Counts{Written: 9, Failed: 1}, "0 already_present")
	s.holds(peopleRows(0, 19)...)
}

func TestFinishedFlushesAreNotSentAgain(t *testing.T) {
	s := proxied(t).stream("")
	batch := s.write(people(0, 50)).written(50).Batch
	must(t, s.node.Kill())
	// A new table of the name has no memory of the writes, so any that came again would show.
	must(t, s.admin.DeleteTable(t.Context(), s.name))
	must(t, s.admin.CreateTable(t.Context(), kudu.TableSpec{Name: s.name, Columns: []kudu.Column{idColumn, nameColumn, ageColumn}}))
	s.restart()
	s.receipt(batch).written(50)
	s.write(people(50, 100)).written(50)
	s.holds(peopleRows(50, 100)...)
}

func TestRecordsQueueUpToTheBudgetWhileKuduIsDown(t *testing.T) {
	const size = 2000
	s := proxied(t).stream(`"max_queue_bytes": "64KiB", "flush": {"max_wait": "20ms"}`)
	s.write(people(0, size)).written(size)
	for _, server := range s.kudu.Servers() {
		must(t, server.Kill())
	}
	s.restart() // a node starts and accepts without Kudu

	end := size
	reply := s.post("", people(end, end+size))
	for ; reply.Status == http.StatusAccepted && end < 100*size; reply = s.post("", people(end, end+size)) {
		reply.queued(size)
		end += size
	}
	key := reply.refused(http.StatusServiceUnavailable, "its queue reached 64KiB").Batch
	if end == size || key == "" || reply.Header.Get("Retry-After") == "" {
		t.Fatalf("after %d records: %v %s", end, reply.Header, reply.Body)
	}
	s.await(func(status api.StreamStatus) bool { return status.Stall != "" && status.Totals.Written == size })
	s.call(http.MethodGet, "/readyz", "").is(http.StatusOK)
	s.call(http.MethodGet, "/v1/tables", "").is(http.StatusServiceUnavailable)

	for _, server := range s.kudu.Servers() {
		must(t, server.Start(t.Context()))
	}
	s.settle()
	s.write(people(end, end+size), keyHeader, key).written(size)
	s.holds(peopleRows(0, end+size)...)
	s.await(func(status api.StreamStatus) bool { return status.Stall == "" && status.Totals.Failed == 0 })
}

func TestADroppedTableStallsOnlyItsStream(t *testing.T) {
	node := shared(t)
	broken, healthy := node.stream(""), node.stream("")
	must(t, node.admin.DeleteTable(t.Context(), broken.name))
	batch := broken.post("wait=0s", people(0, 20)).queued(20).Batch
	broken.await(func(status api.StreamStatus) bool {
		return strings.Contains(status.Stall, broken.name) && status.Totals.Queued == 20
	})
	healthy.write(people(0, 20)).written(20)
	broken.call(http.MethodDelete, broken.path, "").refused(http.StatusConflict, "would drop 20 queued")

	must(t, node.admin.CreateTable(t.Context(), kudu.TableSpec{Name: broken.name, Columns: []kudu.Column{idColumn, nameColumn, ageColumn}}))
	broken.receipt(batch).written(20)
	broken.holds(peopleRows(0, 20)...)
}

func TestAStreamMadeAgainWritesItsRows(t *testing.T) {
	s := shared(t).stream("")
	for round := range 3 {
		s.write(people(20*round, 20*round+20), keyHeader, "same").written(20)
		s.call(http.MethodDelete, s.path, "").is(http.StatusNoContent)
		s.write(people(0, 1)).refused(http.StatusNotFound, "no such stream")
		s.put("").is(http.StatusCreated)
	}
	s.put(manual).is(http.StatusOK)
	s.post("", people(100, 120)).queued(20)
	s.call(http.MethodDelete, s.path+"?force=true", "").is(http.StatusNoContent)
	s.put("").is(http.StatusCreated)
	s.write(people(60, 80)).written(20)
	s.holds(peopleRows(0, 80)...)
}

func TestADeadLetterTableThatIsDownLosesNothing(t *testing.T) {
	letters := kudutest.TableName(t)
	s := private(t, "--dead-letter-table", letters).stream("")
	// Another table under its name is one that cannot take a letter.
	must(t, s.admin.CreateTable(t.Context(), kudu.TableSpec{Name: letters, Columns: []kudu.Column{idColumn}}))
	s.write(mixedBatch).failed(3, mixedErrors...)
	s.await(func(status api.StreamStatus) bool {
		return status.DeadLettersQueued == 3 && strings.Contains(status.Stall, letters)
	})
	s.write(people(10, 20)).written(10)
	s.call(http.MethodDelete, s.path, "").refused(http.StatusConflict, "3 unwritten dead letters")
	s.call(http.MethodGet, s.path+"/dead-letters", "").refused(http.StatusServiceUnavailable, letters)

	s.restart()
	must(t, s.admin.DeleteTable(t.Context(), letters))
	s.hasLetters("", mixedErrors...)
}
