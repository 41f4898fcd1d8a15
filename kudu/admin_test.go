package kudu_test

import (
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestATableIsCreatedListedAndDeleted(t *testing.T) {
	f := onShared(t)
	check(t, f.client.Ping(f.ctx))
	spec := kudu.TableSpec{Name: kudutest.TableName(t), Columns: everyType()}
	spec.Columns[7].Default, spec.Columns[7].Comment = []byte{}, "empty by default"
	check(t, f.client.CreateTable(f.ctx, spec))
	failsWith(t, f.client.CreateTable(f.ctx, spec), kudu.ErrTableExists)
	listed := func() bool {
		names, err := f.client.ListTables(f.ctx)
		check(t, err)
		return slices.Contains(names, spec.Name)
	}
	same(t, listed(), true)

	table, err := f.client.OpenTable(f.ctx, spec.Name)
	check(t, err)
	for i, column := range table.Schema().Columns() {
		spec.Columns[i].ID = column.ID
	}
	same(t, table.Schema().Columns(), spec.Columns)
	f.writeAll(table, row(table, kudu.Insert, 1))

	check(t, f.client.DeleteTable(f.ctx, spec.Name))
	same(t, listed(), false)
	failsWith(t, f.client.DeleteTable(f.ctx, spec.Name), kudu.ErrTableNotFound)
	_, err = f.client.OpenTable(f.ctx, spec.Name)
	failsWith(t, err, kudu.ErrTableNotFound)

	check(t, f.client.CreateTable(f.ctx, spec))
	f.await("the old tablet is deleted", func() bool {
		_, err = table.Write(f.ctx, []kudu.Row{row(table, kudu.Upsert, 1)})
		return err != nil
	})
	failsWith(t, err, kudu.ErrTableNotFound)
	f.holds(table)
}

func TestAlteringColumns(t *testing.T) {
	f := onShared(t)
	old := f.create(notes(2))
	added := kudu.AddColumn(kudu.Column{Name: "n", Type: kudu.Int64, Default: kudu.Int64Cell(5)})
	check(t, f.client.AlterTable(f.ctx, old.Name(), added, kudu.AddColumn(kudu.Column{Name: "spare", Type: kudu.Bool, Nullable: true})))
	failsWith(t, f.client.AlterTable(f.ctx, old.Name(), added), kudu.ErrColumnExists)
	f.writeAll(old, row(old, kudu.Insert, 1, "before"))

	check(t, f.client.AlterTable(f.ctx, old.Name(), kudu.RenameColumn("note", "text"), kudu.DropColumn("spare"), kudu.SetDefault("n", kudu.Int64Cell(6))))
	_, err := old.Write(f.ctx, []kudu.Row{row(old, kudu.Insert, 2, "stale")})
	failsWith(t, err, kudu.ErrSchemaMismatch)
	same(t, kudu.MayHaveWritten(err), false)
	failsWith(t, old.Scan(f.ctx, kudu.ScanSpec{}, nil), kudu.ErrSchemaMismatch)

	table := f.reopen(old)
	same(t, table.Schema().Columns()[1].ID, old.Schema().Columns()[1].ID)
	f.writeAll(table, row(table, kudu.Insert, 2, "after"))
	f.holds(table, `(int64 id=1, string text="before", int64 n=5)`, `(int64 id=2, string text="after", int64 n=6)`)

	name := kudutest.TableName(t)
	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.RenameTable(name), kudu.SetDefault("n", nil)))
	same(t, f.write(table, row(table, kudu.Insert, 3), row(table, kudu.Insert, 4, nil, 0)), []string{"0 invalid"})
	same(t, len(kudutest.Scan(t, f.cluster, name)), 3)
	failsWith(t, f.client.AlterTable(f.ctx, name, kudu.RenameTable(f.create(notes(1)).Name())), kudu.ErrTableExists)
}

func TestABadTableSpecNamesItsFault(t *testing.T) {
	f := onShared(t)
	for fault, spoil := range map[string]func(*kudu.TableSpec){
		"too few tablet servers":      func(s *kudu.TableSpec) { s.Replicas = 3 },
		"cannot have -1 replicas":     func(s *kudu.TableSpec) { s.Replicas = -1 },
		"at least one key column":     func(s *kudu.TableSpec) { s.Columns, s.Hash = s.Columns[1:], nil },
		"at least 2 buckets":          func(s *kudu.TableSpec) { s.Hash[0].Buckets = 1 },
		`"note": a table is partitio`: func(s *kudu.TableSpec) { s.RangeColumns = []string{"note"} },
		"has 0 range columns":         func(s *kudu.TableSpec) { s.Ranges = []kudu.Range{span(0, 1)} },
		"not valid UTF-8":             func(s *kudu.TableSpec) { s.Columns[1].Default = []byte{0xff} },
		"must be named":               func(s *kudu.TableSpec) { s.Columns[0].AutoIncrement = true },
		"overlapping": func(s *kudu.TableSpec) {
			s.RangeColumns, s.Ranges = []string{"id"}, []kudu.Range{span(0, 5), span(4, 9)}
		},
	} {
		spec := notes(2)
		spoil(&spec)
		_, err := f.tryCreate(spec)
		mentions(t, err, fault)
		same(t, kudu.MayHaveWritten(err), false)
	}
}
