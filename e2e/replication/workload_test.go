//go:build system

package replication_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const workloadTables = 20

// columnType is a type in each database, and a way to make its values as SQL.
type columnType struct {
	postgres, mariadb string
	value             func(*rand.Rand) string
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func moment(r *rand.Rand, fromYear, years int, layout string) string {
	start := time.Date(fromYear, 1, 2, 0, 0, 0, 0, time.UTC).UnixMicro()
	return quoted(time.UnixMicro(start + r.Int64N(int64(years)*365*86400e6)).UTC().Format(layout))
}

func letters(r *rand.Rand, count int) string {
	alphabet, text := []rune(`abcXYZ019 '"{}[],é한😀`+"\n\t"), make([]rune, count)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return quoted(string(text))
}

var columnTypes = []columnType{
	{"smallint", "smallint", func(r *rand.Rand) string { return fmt.Sprint(int16(r.Uint32())) }},
	{"bigint", "bigint", func(r *rand.Rand) string { return fmt.Sprint(int64(r.Uint64())) }},
	{"numeric(20,0)", "bigint unsigned", func(r *rand.Rand) string { return fmt.Sprint(r.Uint64()) }},
	{"numeric(9,2)", "decimal(9,2)", func(r *rand.Rand) string { return fmt.Sprintf("%d.%02d", r.IntN(2e6)-1e6, r.IntN(100)) }},
	{"numeric(38,18)", "decimal(38,18)", func(r *rand.Rand) string { return fmt.Sprintf("%d.%018d", int64(r.Uint64()), r.Int64N(1e18)) }},
	{"numeric", "decimal(60,20)", func(r *rand.Rand) string { return fmt.Sprintf("%d%d.%d", r.Int64(), r.Int64(), r.Int64()) }},
	{"real", "float", func(r *rand.Rand) string { return fmt.Sprint(float32(r.IntN(4000)) / 4) }},
	{"double precision", "double", func(r *rand.Rand) string { return fmt.Sprintf("%e", r.NormFloat64()*1e9) }},
	{"boolean", "tinyint", func(r *rand.Rand) string { return fmt.Sprint(r.IntN(2) == 0) }},
	{"varchar(40)", "varchar(40)", func(r *rand.Rand) string { return letters(r, r.IntN(40)) }},
	{"date", "date", func(r *rand.Rand) string { return moment(r, 1600, 800, time.DateOnly) }},
	{"timestamp", "datetime(6)", func(r *rand.Rand) string { return moment(r, 1600, 800, "2006-01-02 15:04:05.000000") }},
	{"timestamptz", "timestamp(6) null", func(r *rand.Rand) string { return moment(r, 1971, 60, "2006-01-02 15:04:05.000000") }},
	{"time", "time(6)", func(r *rand.Rand) string { return moment(r, 2000, 1, "15:04:05.000000") }},
	{"jsonb", "json", func(r *rand.Rand) string { return fmt.Sprintf(`'{"n": [%d, null]}'`, r.Uint32()) }},
	{"bytea", "blob", func(r *rand.Rand) string { return letters(r, r.IntN(20)) }},
}

// keys are those that a table may have. Each makes a row's key of its number.
var keys = []struct {
	columns, types []string
	values         func(n int) []string
}{
	{[]string{"id"}, []string{"int"}, func(n int) []string { return []string{fmt.Sprint(n)} }},
	{[]string{"code"}, []string{"varchar(20)"}, func(n int) []string { return []string{quoted(fmt.Sprint("키\n", n))} }},
	// Neither column alone is unique, and the key's order is not the table's.
	{[]string{"id", "day"}, []string{"bigint", "date"}, func(n int) []string {
		return []string{fmt.Sprint(n / 3), fmt.Sprintf("'1970-01-0%d'", 1+n%3)}
	}},
}

type table struct {
	name    string
	key     int
	columns []columnType // c0, c1 and so on
	rows    []int
}

// workload writes SQL. The same seed gives the same statements.
type workload struct {
	*rand.Rand
	isPostgres bool
	tables     []*table
	lastRow    int
	counts     map[string]int
}

func newWorkload(source *database) *workload {
	return &workload{Rand: rand.New(rand.NewPCG(*seed, 0)), isPostgres: source.isPostgres, counts: map[string]int{}}
}

func (w *workload) typeName(t columnType) string {
	if w.isPostgres {
		return t.postgres
	}
	return t.mariadb
}

func (w *workload) value(t columnType) string {
	if w.IntN(6) == 0 {
		return "null"
	}
	return t.value(w.Rand)
}

// body is now and then so long that PostgreSQL keeps it outside its row, and leaves it out of an update's event.
func (w *workload) body() string { return letters(w.Rand, []int{5, 5, 5, 5000}[w.IntN(4)]) }

// create makes tables that have some rows.
func (w *workload) create(count int) string {
	var sql strings.Builder
	for range count {
		t := &table{name: fmt.Sprint("w", len(w.tables)), key: len(w.tables) % len(keys)}
		w.tables = append(w.tables, t)
		fmt.Fprintf(&sql, "create table %s (body text", t.name)
		key := keys[t.key]
		for i := range slices.Backward(key.columns) {
			fmt.Fprintf(&sql, ", %s %s", key.columns[i], key.types[i])
		}
		for i := range 5 {
			t.columns = append(t.columns, columnTypes[(len(w.tables)*5+i)%len(columnTypes)])
			fmt.Fprintf(&sql, ", c%d %s", i, w.typeName(t.columns[i]))
		}
		fmt.Fprintf(&sql, ", primary key (%s));\n", strings.Join(key.columns, ", "))
		for range 10 {
			sql.WriteString(w.insert(t))
		}
	}
	return sql.String()
}

func (w *workload) insert(t *table) string {
	w.lastRow++
	t.rows = append(t.rows, w.lastRow)
	names, values := append([]string{"body"}, keys[t.key].columns...), append([]string{w.body()}, keys[t.key].values(w.lastRow)...)
	for i, column := range t.columns {
		names, values = append(names, fmt.Sprint("c", i)), append(values, w.value(column))
	}
	return fmt.Sprintf("insert into %s (%s) values (%s);\n", t.name, strings.Join(names, ", "), strings.Join(values, ", "))
}

func (t *table) keyIs(row int, joiner string) string {
	var parts []string
	for i, value := range keys[t.key].values(row) {
		parts = append(parts, keys[t.key].columns[i]+" = "+value)
	}
	return strings.Join(parts, joiner)
}

// changes returns so many random ones.
func (w *workload) changes(count int) string {
	var sql strings.Builder
	for range count {
		kind, statement := w.change(w.tables[w.IntN(len(w.tables))])
		w.counts[kind]++
		sql.WriteString(statement)
	}
	return sql.String()
}

func (w *workload) change(t *table) (kind, sql string) {
	dice := w.IntN(100)
	if dice < 30 || len(t.rows) == 0 {
		return "inserts", w.insert(t)
	}
	at, col := w.IntN(len(t.rows)), w.IntN(len(t.columns))
	where := " where " + t.keyIs(t.rows[at], " and ") + ";\n"
	switch {
	case dice < 70:
		return "updates", fmt.Sprintf("update %s set c%d = %s", t.name, col, w.value(t.columns[col])) + where
	case dice < 72:
		return "updates of every row", fmt.Sprintf("update %s set c%d = %s;\n", t.name, col, w.value(t.columns[col]))
	case dice < 87:
		t.rows = slices.Delete(t.rows, at, at+1)
		return "deletes", "delete from " + t.name + where
	case dice < 98:
		// A table that is made while Debezium runs does not log whole rows, so a row that moves needs a new body.
		w.lastRow++
		t.rows[at] = w.lastRow
		return "key changes", fmt.Sprintf("update %s set body = %s, %s", t.name, w.body(), t.keyIs(w.lastRow, ", ")) + where
	}
	added := columnTypes[w.IntN(len(columnTypes))]
	sql = fmt.Sprintf("alter table %s add column c%d %s", t.name, len(t.columns), w.typeName(added))
	// Debezium tells of no default for bytes, nor under MariaDB for JSON. There it rounds a bigint's, which makes dead letters.
	if t.columns = append(t.columns, added); w.IntN(2) == 0 && !slices.Contains([]string{"blob", "json", "bigint"}, added.mariadb) {
		sql += " default " + added.value(w.Rand)
	}
	// No event tells of a new column until a row is written.
	return "added columns", sql + ";\n" + w.insert(t)
}
