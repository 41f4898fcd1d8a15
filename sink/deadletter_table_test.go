package sink

import (
	"errors"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// lettersHaveReplicas compares with the replicas that Kudu's own tool lists.
func (f *fixture) lettersHaveReplicas(want int) {
	f.t.Helper()
	name := f.writer.config.DeadLetterTable
	listed, err := f.cluster.CLI(f.t.Context(), "table", "list", f.cluster.DirectMasters(), "--tables="+name, "--list_tablets")
	f.must(err)
	if got := strings.Count(listed, " L ") + strings.Count(listed, " V "); got != want {
		f.t.Errorf("the dead-letter table has %d replicas, want %d:\n%s", got, want, listed)
	}
}

func TestDeadLettersWaitForAsManyReplicasAsTheirTableHas(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{
		Fast: true, TabletServers: 3, MasterFlags: []string{"--tserver_unresponsive_timeout_ms=1500"},
	})
	single := tableOf(idColumn)
	single.Replicas = 1
	fresh, upgraded, missing := newFixture(t, cluster, tableOf(idColumn)), newFixture(t, cluster, tableOf(idColumn)), withoutTable(t, cluster)
	whileUp, whileDown := newFixture(t, cluster, single), newFixture(t, cluster, single)
	whileUp.storeLetters(letter(1))
	whileUp.lettersHaveReplicas(3) // Kudu's default, where that can be had

	server := cluster.TabletServers()[2]
	fresh.must(server.Kill())
	eventually(t, "the master to miss the server", func() bool {
		err := fresh.admin.CreateTable(t.Context(), kudu.TableSpec{Name: "never_made", Columns: letterColumns, Replicas: 5})
		return errors.Is(err, kudu.ErrTooFewServers) && strings.Contains(err.Error(), "factor 5; 2")
	})
	whileDown.storeLetters(letter(1))
	whileDown.lettersHaveReplicas(1)

	// As the first release made it during an outage.
	upgraded.must(upgraded.admin.CreateTable(t.Context(), kudu.TableSpec{Name: upgraded.name + "_dead", Columns: letterColumns, Replicas: 1}))
	fixtures := []*fixture{fresh, missing}
	if cluster.AtLeast("1.16.0") {
		fixtures = append(fixtures, upgraded)
	} else {
		upgraded.startLetters(upgraded.nextID(), letter(1)).awaitStall("choose another with --dead-letter-table")
	}
	var writes []*recorder
	for _, f := range fixtures {
		writes = append(writes, f.startLetters(f.nextID(), letter(1)))
	}
	for i, f := range fixtures {
		writes[i].awaitStall("too few tablet servers")
		f.holdsLetters()
	}
	fresh.must(server.Start(t.Context()))
	for i, f := range fixtures {
		writes[i].finish()
		f.lettersHaveReplicas(3)
		f.holdsLetters(letter(1))
	}
}

func TestDeadLetterTableGetsADatabaseUnderAHiveMetastore(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, MasterFlags: []string{kudutest.Metastore(t)}})
	for given, want := range map[string]string{"": "default.gateway_dead_letters", "Ops.Failed": "ops.failed"} {
		f := withoutTable(t, cluster)
		f.name = "shop." + f.name
		f.create(tableOf(idColumn))
		f.writer = NewWriter(Config{Client: f.admin, DeadLetterTable: given})
		f.holdsLetters()
		f.storeLetters(letter(1))
		f.storeLetters(letter(2))
		f.holdsLetters(letter(1), letter(2))
		if rows := kudutest.Scan(t, cluster, want); len(rows) != 2 {
			t.Errorf("table %s holds %q", want, rows)
		}
		if !IsDeadLetterTable(f.writer.config.DeadLetterTable, want) || IsDeadLetterTable(f.writer.config.DeadLetterTable, f.name) {
			t.Errorf("of %s and %s, only the first is the dead-letter table", want, f.name)
		}
	}
}

func TestDeadLettersWaitWhileTheirTableIsSoftDeleted(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	f.storeLetters(letter(1))
	table, err := f.admin.OpenTable(t.Context(), f.name+"_dead")
	f.must(err)
	if !f.softDelete(table.Name()) {
		return
	}
	r := f.startLetters(f.nextID(), letter(2))
	r.awaitStall("a soft-deleted table may have its name")
	f.recall(table.ID())
	r.finish()
	f.holdsLetters(letter(1), letter(2))
}
