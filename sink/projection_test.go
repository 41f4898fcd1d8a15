package sink

import (
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestQueuedRowsFollowTheirColumns(t *testing.T) {
	t.Parallel()
	note := kudu.Column{Name: "note", Type: kudu.String, Nullable: true}
	for name, test := range map[string]struct {
		changes []kudu.Change
		want    string
	}{
		"added": {
			[]kudu.Change{kudu.AddColumn(kudu.Column{Name: "size", Type: kudu.Int8, Default: []byte{7}})},
			`id=1, name="a", note="n", size=7`,
		},
		"dropped": {[]kudu.Change{kudu.DropColumn("name")}, `id=1, note="n"`},
		"renamed": {[]kudu.Change{kudu.RenameColumn("name", "title")}, `id=1, title="a", note="n"`},
		"renamed and replaced": {
			[]kudu.Change{kudu.RenameColumn("name", "title"), kudu.AddColumn(nameColumn)},
			`id=1, title="a", note="n", name=NULL`,
		},
		"dropped and replaced": {
			[]kudu.Change{kudu.DropColumn("name"), kudu.AddColumn(nameColumn)},
			`id=1, note="n", name="a"`,
		},
		"dropped, and its name given to another": {
			[]kudu.Change{kudu.DropColumn("name"), kudu.RenameColumn("note", "name")},
			`id=1, name="n"`,
		},
		"swapped": {
			[]kudu.Change{kudu.RenameColumn("name", "x"), kudu.RenameColumn("note", "name"), kudu.RenameColumn("x", "note")},
			`id=1, note="a", name="n"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, nameColumn, note))
			f.write(f.cut(f.row(kudu.DeleteIgnore, 0))) // the Writer has now seen the old schema
			flush := f.cut(f.insert(1, "a", "n"), f.insert(1, null{}), f.insert(2), f.row(kudu.Delete, 2))
			for _, change := range test.changes {
				f.alter(change)
			}
			f.write(flush, "1 already_present")
			f.holds(test.want)
		})
	}
}

func TestColumnAddedAgainTakesWhatFitsExactly(t *testing.T) {
	t.Parallel()
	size := kudu.Column{Name: "size", Type: kudu.Int64, Nullable: true}
	code := kudu.Column{Name: "code", Type: kudu.String, Nullable: true}
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, nameColumn, size, code))
	flush := f.cut(
		f.insert(1, "text"),
		f.insert(2, null{}, 7, "ab"),
		f.insert(3, nil, 300),
		f.insert(4, nil, nil, "abc"),
		f.insert(5, nil, null{}),
		f.insert(2),
	)
	f.alter(kudu.DropColumn("name"), kudu.DropColumn("size"), kudu.DropColumn("code"))
	f.alter(
		kudu.AddColumn(kudu.Column{Name: "name", Type: kudu.Int8, Nullable: true}),
		kudu.AddColumn(kudu.Column{Name: "size", Type: kudu.Int8, Default: []byte{1}}),
		kudu.AddColumn(kudu.Column{Name: "code", Type: kudu.Varchar, Length: 2, Nullable: true}),
	)
	want := []string{"0 invalid_value name", "2 invalid_value size", "3 invalid_value code", "4 missing_column size", "5 already_present"}
	f.write(flush, want...)
	f.takeOver()
	f.write(resent(flush), want...)
	f.holds(`id=2, name=NULL, size=7, code="ab"`)
}

func TestColumnRenamedJustBeforeTheRequestLeaves(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, nameColumn))
	renamed := false
	f.start(f.cut(f.insert(1, "a"), f.insert(1, "b")), func() error {
		if renamed {
			return nil
		}
		renamed = true
		return f.admin.AlterTable(t.Context(), f.name, kudu.RenameColumn("name", "title"))
	}).finish("1 already_present")
	f.holds(`id=1, title="a"`)
}

func TestFlushNewerThanTheLastLookupKeepsItsNewColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn))
	f.write(f.cut(f.insert(1)))
	f.alter(kudu.AddColumn(nameColumn))
	f.write(f.cut(f.insert(2, "a")))
	f.holds("id=1, name=NULL", `id=2, name="a"`)
}

func TestRememberedVerdictsKeepTheirRowsAfterAColumnIsDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, kudu.Column{Name: "name", Type: kudu.String}))
	flush := f.cut(f.insert(1, null{}), f.insert(2, "a"), f.row(kudu.Update, 2, "b"), f.insert(2, "c"), f.insert(3, "d"))
	f.write(flush, "0 missing_column name", "3 already_present")
	f.alter(kudu.DropColumn("name"))
	f.takeOver()
	f.write(resent(flush), "0 missing_column name", "3 already_present")
	f.holds("id=2", "id=3")
}

func TestDroppedTableStallsUntilItIsMadeAgainThenColumnsMatchByName(t *testing.T) {
	t.Parallel()
	optional := func(name string, kind kudu.Type) kudu.Column {
		return kudu.Column{Name: name, Type: kind, Nullable: true}
	}
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn,
		nameColumn, optional("size", kudu.Int64), optional("gone", kudu.String), optional("retyped", kudu.String)))
	flush := f.cut(
		f.insert(1, "a", 7, null{}, null{}),
		f.insert(2, "b", 300),
		f.insert(3, "c", nil, "kept nowhere"),
		f.insert(4, "d", nil, nil, "text"),
		f.insert(5, null{}),
		f.insert(1<<40, "key too large"),
		f.insert(1, "again"),
		f.insert(6, "e"),
	)
	f.drop()
	r := f.start(flush, nil)
	r.awaitStall(`table "` + f.name + `" does not exist`)
	f.create(tableOf(kudu.Column{Name: "id", Type: kudu.Int32, Key: true},
		optional("retyped", kudu.Double), optional("size", kudu.Int8), kudu.Column{Name: "name", Type: kudu.String}))
	r.finish("1 invalid_value size", "2 unknown_field gone", "3 invalid_value retyped", "4 missing_column name",
		"5 invalid_value id", "6 already_present")
	f.holds(`id=1, retyped=NULL, size=7, name="a"`, `id=6, retyped=NULL, size=NULL, name="e"`)
}

func TestRowThatFitsOnlyByTheTimeOfTheRepeatIsNotReportedWritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, nameColumn))
	flush := f.cut(f.insert(1, "a"), f.insert(2), f.insert(2))
	f.drop()
	f.create(tableOf(idColumn))
	f.write(flush, "0 unknown_field name", "2 already_present")
	f.alter(kudu.AddColumn(nameColumn))
	f.takeOver()
	f.write(resent(flush), "0 missing_column", "2 already_present")
	f.holds("id=2, name=NULL")
}
