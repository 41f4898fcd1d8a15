package ordering

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// keyHash stands for a primary key. Two keys with one hash can only make a letter count as superseded.
// Snapshots hold it, so it must never change.
type keyHash uint64

const noKey keyHash = 0

// keyReader hashes the primary keys of rows. It only caches, and is no part of the state.
type keyReader struct {
	table *journal.Table
	row   *kudu.RowBuilder // nil if the table's schema cannot be read
	text  []byte
}

// hash returns noKey for a row that lacks part of its key. A key keeps its hash in a table that is made again with
// wider integers, or another kind of text.
func (k *keyReader) hash(table *journal.Table, row kudu.Row) keyHash {
	if k.table != table {
		k.table, k.row = table, nil
		if schema, err := kudu.UnmarshalSchema(table.Schema); err == nil {
			k.row = kudu.NewRowBuilder(schema)
		}
	}
	if k.row == nil || k.row.Load(row) != nil {
		return noKey
	}
	k.text = k.text[:0]
	columns := k.row.Schema().Columns()
	for col := range k.row.Schema().KeyCount() {
		if !k.row.IsSet(col) || k.row.IsNull(col) {
			return noKey
		}
		switch column, cell := &columns[col], k.row.Cell(col); column.Type {
		case kudu.Int8, kudu.Int16, kudu.Int32, kudu.Int64:
			k.text = binary.AppendVarint(append(k.text, 'i'), k.row.Int(col))
		case kudu.String, kudu.Varchar, kudu.Binary:
			k.text = append(binary.AppendUvarint(append(k.text, 's'), uint64(len(cell))), cell...)
		default:
			k.text = append(append(k.text, 'o', byte(column.Type), byte(column.Scale), byte(len(cell))), cell...)
		}
	}
	return max(1, keyHash(xxhash.Sum64(k.text)))
}
