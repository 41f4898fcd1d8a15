package kudu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

var wireTypes = [...]pb.DataType{
	Bool: pb.DataType_BOOL, Int8: pb.DataType_INT8, Int16: pb.DataType_INT16, Int32: pb.DataType_INT32,
	Int64: pb.DataType_INT64, Float: pb.DataType_FLOAT, Double: pb.DataType_DOUBLE, String: pb.DataType_STRING,
	Binary: pb.DataType_BINARY, Timestamp: pb.DataType_UNIXTIME_MICROS, Date: pb.DataType_DATE,
	Decimal: pb.DataType_DECIMAL128, Varchar: pb.DataType_VARCHAR,
}

var wireOps = [...]pb.RowOperations_Type{
	Insert: pb.RowOperations_INSERT, InsertIgnore: pb.RowOperations_INSERT_IGNORE,
	Upsert: pb.RowOperations_UPSERT, UpsertIgnore: pb.RowOperations_UPSERT_IGNORE,
	Update: pb.RowOperations_UPDATE, UpdateIgnore: pb.RowOperations_UPDATE_IGNORE,
	Delete: pb.RowOperations_DELETE, DeleteIgnore: pb.RowOperations_DELETE_IGNORE,
}

func (c *Column) wireType() pb.DataType {
	switch {
	case c.Type == Decimal && c.width() == 4:
		return pb.DataType_DECIMAL32
	case c.Type == Decimal && c.width() == 8:
		return pb.DataType_DECIMAL64
	default:
		return wireTypes[c.Type]
	}
}

// reference names the column and its type, which is all that a scan needs.
func (c *Column) reference() *pb.Column {
	column := &pb.Column{Name: new(c.Name), Type: c.wireType().Enum(), Nullable: new(c.Nullable)}
	if c.Type == Decimal {
		column.Attributes = &pb.Column_Attributes{Precision: new(int32(c.Precision)), Scale: new(int32(c.Scale))}
	}
	if c.Type == Varchar {
		column.Attributes = &pb.Column_Attributes{Length: new(int32(c.Length))}
	}
	return column
}

// layoutOnly is the column as a write describes it.
func (c *Column) layoutOnly() *pb.Column {
	column := c.reference()
	column.Key = new(c.Key)
	if c.AutoIncrement {
		column.AutoIncrement = new(true)
	}
	return column
}

// definition is the column as it is created.
func (c *Column) definition() *pb.Column {
	column := c.layoutOnly()
	column.ReadDefault, column.WriteDefault = c.Default, c.Default
	column.Immutable, column.Comment = new(c.Immutable), new(c.Comment)
	column.Encoding, column.Compression, column.BlockSize = new(int32(c.Storage.Encoding)), new(int32(c.Storage.Compression)), new(c.Storage.BlockSize)
	return column
}

func (s *Schema) toWire(describe func(*Column) *pb.Column) *pb.Schema {
	schema := new(pb.Schema)
	for i := range s.columns {
		schema.Columns = append(schema.Columns, describe(&s.columns[i]))
	}
	return schema
}

// schemaFromWire leaves out the columns of unknown types. Kudu takes writes that do not mention a column, unless
// an insert must set it.
func schemaFromWire(schema *pb.Schema) (*Schema, error) {
	var columns []Column
	var unsupported []string
	for _, column := range schema.GetColumns() {
		attributes := column.GetAttributes()
		c := Column{
			ID: column.GetId(), Name: column.GetName(), Type: typeFromWire(column.GetType()),
			Key: column.GetKey(), Nullable: column.GetNullable(), Immutable: column.GetImmutable(), AutoIncrement: column.GetAutoIncrement(),
			Precision: int(attributes.GetPrecision()), Scale: int(attributes.GetScale()), Length: int(attributes.GetLength()),
			Default: column.GetWriteDefault(), Comment: column.GetComment(),
			Storage: Storage{Encoding(column.GetEncoding()), Compression(column.GetCompression()), column.GetBlockSize()},
		}
		switch {
		case c.Type.valid() && c.wireType() == column.GetType():
			columns = append(columns, c)
		case !c.Key && (c.Nullable || c.Default != nil):
			unsupported = append(unsupported, c.Name)
		default:
			cause := fmt.Errorf("column %q needs a value in every row, but has %w (Kudu's number %d)", c.Name, ErrUnknownType, column.GetType())
			return nil, &failure{kind: errors.ErrUnsupported, cause: cause}
		}
	}
	return newSchemaWithout(columns, unsupported)
}

func typeFromWire(wire pb.DataType) Type {
	if wire == pb.DataType_DECIMAL32 || wire == pb.DataType_DECIMAL64 {
		return Decimal
	}
	for t := Bool; t <= Varchar; t++ {
		if wireTypes[t] == wire {
			return t
		}
	}
	return 0
}

// rowBlock is rows in Kudu's wire layout; see pb.RowOperations.
type rowBlock struct {
	rows, indirect []byte
	positions      []int    // the caller's names for the rows
	index          rowIndex // of a sorting Batcher
}

// add appends the row that b has just loaded. The layouts differ only in the variable-width cells,
// so whatever lies between two of those is copied in one piece.
func (k *rowBlock) add(op pb.RowOperations_Type, b *RowBuilder) {
	row, s := b.loaded, b.schema
	rows, indirect := k.rows, k.indirect
	rows = append(rows, byte(op))
	from := 1
	if !s.nullable {
		rows = append(rows, b.set...)
		from += len(b.flags)
	}
	for i, variable := range s.variable {
		for present := variable & b.set[i] &^ b.null[i]; present != 0; present &= present - 1 {
			cell := &b.spans[i*8+bits.TrailingZeros8(present)]
			length := uint64(cell.end - cell.start)
			rows = append(rows, row[from:cell.start-uvarintSize(length)]...)
			rows = binary.LittleEndian.AppendUint64(rows, uint64(len(indirect)))
			rows = binary.LittleEndian.AppendUint64(rows, length)
			indirect = append(indirect, row[cell.start:cell.end]...)
			from = cell.end
		}
	}
	rows = append(rows, row[from:]...)
	k.rows, k.indirect = rows, indirect
}

func uvarintSize(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

func (k *rowBlock) message() *pb.RowOperations {
	return &pb.RowOperations{Rows: k.rows, Indirect: k.indirect}
}
