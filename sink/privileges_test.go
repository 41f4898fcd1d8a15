package sink

import (
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Without Ranger, the one way to lose some privileges is a table at its limit of rows: it then takes only deletes.
func TestARowThatNeedsAMissingPrivilegeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{
		Fast: true, MasterFlags: []string{"--enable_table_write_limit"}, TabletServerFlags: []string{"--tserver_enforce_access_control"},
	})
	f := newFixture(t, cluster, tableOf(idColumn))
	f.write(f.cut(f.insert(1), f.insert(2), f.insert(3)))
	limit := func(rows string) {
		_, err := cluster.CLI(t.Context(), "table", "set_limit", "row_count", cluster.DirectMasters(), f.name, rows)
		f.must(err)
	}
	limit("0")

	f.settings.Operation = "delete"
	f.write(f.cut(f.row(kudu.Delete, 1), f.insert(4), f.row(kudu.Upsert, 5), f.row(kudu.Delete, 9)), "1 rejected", "2 rejected", "3 not_found")
	f.holds("id=2", "id=3")

	f.settings.Operation = "insert"
	r := f.start(f.cut(f.insert(6), f.row(kudu.Delete, 2)), nil)
	r.awaitStall("not authorized to INSERT")
	limit("unlimited")
	r.finish()
	f.holds("id=3", "id=6")
}
