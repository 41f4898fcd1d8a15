package stream

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	defaultMaxTables = 256
	// MostTables is the highest that tables.max can be.
	MostTables = 4096
)

// Tables is for a stream whose table is a template.
type Tables struct {
	Create bool                `json:"create,omitempty"`
	Key    []string            `json:"key,omitempty"`  // of a table that is made from records which bring no key
	Keys   map[string][]string `json:"keys,omitempty"` // the same, by the table's name less the template's first text
	Max    int                 `json:"max,omitempty"`
}

// UnmarshalJSON fills in the defaults.
func (t *Tables) UnmarshalJSON(data []byte) error {
	type plain Tables
	*t = Tables{Max: defaultMaxTables}
	return decodeSection("tables", data, (*plain)(t))
}

// HasManyTables reports whether each record picks its table.
func (d *Definition) HasManyTables() bool { return d.Tables != nil }

// TablePrefix returns the fixed text that the name of each of the stream's tables begins with.
func (d *Definition) TablePrefix() string {
	prefix, _, _ := strings.Cut(d.Table, "${")
	return prefix
}

// ForTable returns the definition under which one of many tables is written. hasColumn says which columns that table has.
func (d *Definition) ForTable(table string, hasColumn func(name string) bool) *Definition {
	one := *d
	one.Table, one.Tables, one.Source = table, nil, nil
	if d.Tables.Create && d.UnknownFields == Fail {
		one.UnknownFields = AddColumns
	}
	// These say how to read a column, so they have nothing to say of a table that lacks it.
	one.Columns, one.Read = maps.Clone(d.Columns), maps.Clone(d.Read)
	maps.DeleteFunc(one.Columns, func(name, _ string) bool { return !hasColumn(name) })
	maps.DeleteFunc(one.Read, func(name string, _ Read) bool { return !hasColumn(name) })
	return &one
}

func (d *Definition) validateTables() error {
	if d.Tables == nil {
		return nil
	}
	template := Template(d.Table)
	err := cmp.Or(
		require(strings.Contains(d.Table, "${"), "tables needs a template in table, such as shop_${source.table}; for one table, use `gateway table create`"),
		checkTemplate("table", template),
		require(d.TablePrefix() != "", "table must begin with fixed text, as in shop_${source.table}, or a record could pick any table in Kudu"),
		require(!slices.ContainsFunc(template.Names(), func(name string) bool { return strings.HasPrefix(name, "gateway.") }),
			"table cannot have ${gateway.time} or ${gateway.id}, since a retry must pick the same table"),
		require(d.Tables.Max >= 1 && d.Tables.Max <= MostTables, fmt.Sprintf("tables.max must be from 1 to %d", MostTables)),
		require(d.Tables.Create || d.Tables.Key == nil && d.Tables.Keys == nil, "tables.key and tables.keys have a use only with tables.create"),
		require(!slices.Contains(d.Tables.Key, ""), "tables.key holds an empty name"),
	)
	for _, table := range slices.Sorted(maps.Keys(d.Tables.Keys)) {
		key := d.Tables.Keys[table]
		err = cmp.Or(err, require(len(key) > 0 && !slices.Contains(key, ""), fmt.Sprintf("tables.keys.%s must list the columns of the key", table)))
	}
	return err
}
