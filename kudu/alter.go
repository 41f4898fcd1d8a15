package kudu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

// Change is one step of Client.AlterTable.
type Change struct{ apply func(*alteration) error }

type alteration struct {
	request      *pb.AlterRequest
	features     []uint32
	schema       *Schema // before any change
	rangeColumns []int
}

// AlterTable makes all of the changes or none, and waits until every tablet has them.
// Tables that are already open keep their old schema.
func (c *Client) AlterTable(ctx context.Context, name string, changes ...Change) error {
	return c.alter(ctx, &pb.TableRef{Name: &name}, changes)
}

// Alter is Client.AlterTable for this very table, even if another has since taken its name.
func (t *Table) Alter(ctx context.Context, changes ...Change) error {
	return t.client.alter(ctx, &pb.TableRef{Id: &t.id}, changes)
}

func (c *Client) alter(ctx context.Context, ref *pb.TableRef, changes []Change) error {
	var table pb.SchemaResponse
	if err := c.askMaster(ctx, schemaCall(ref), &table); err != nil {
		return err
	}
	a, err := newAlteration(&table)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if change.apply == nil {
			return errors.New("kudu: a Change is empty")
		}
		if err := change.apply(a); err != nil {
			return err
		}
	}
	call := masterCall{method: "AlterTable", request: a.request, features: a.features}
	err = c.tellMaster(ctx, call, new(pb.MasterResponse))
	// Another client may be adding the column, and OpenTable shows it only once every tablet has it.
	if err == nil || errors.Is(err, ErrColumnExists) {
		err = cmp.Or(c.awaitDone(ctx, "IsAlterTableDone", table.GetTableId()), err)
	}
	return err
}

func newAlteration(table *pb.SchemaResponse) (*alteration, error) {
	schema, err := schemaFromWire(table.GetSchema())
	if err != nil {
		return nil, err
	}
	a := &alteration{schema: schema, request: &pb.AlterRequest{Table: &pb.TableRef{Id: table.TableId, Name: table.TableName}}}
	columns, err := partition.ResolveColumns(table.GetSchema().GetColumns(), table.GetPartitioning().GetRange().GetColumns())
	for _, column := range columns {
		a.rangeColumns = append(a.rangeColumns, column.Index)
	}
	return a, err
}

func (a *alteration) add(kind pb.AlterRequest_Kind, step *pb.AlterRequest_Step) error {
	step.Kind = &kind
	a.request.Steps = append(a.request.Steps, step)
	return nil
}

func (a *alteration) alterColumn(delta *pb.AlterRequest_ColumnDelta) error {
	return a.add(pb.AlterRequest_ALTER_COLUMN, &pb.AlterRequest_Step{AlterColumn: &pb.AlterRequest_AlterColumn{Delta: delta}})
}

func (a *alteration) bounds(r Range) (*pb.AlterRequest_Range, error) {
	a.request.Schema = a.schema.toWire((*Column).definition)
	bounds, err := rangeBounds(a.schema, a.rangeColumns, r)
	return &pb.AlterRequest_Range{Bounds: bounds}, err
}

// RenameTable gives the table a new name.
func RenameTable(name string) Change {
	return Change{func(a *alteration) error {
		a.request.NewName = &name
		return nil
	}}
}

// SetReplicas changes how many replicas each tablet has. Kudu makes or removes them after AlterTable has returned.
// Kudu before 1.16 ignores this change.
func SetReplicas(count int) Change {
	return Change{func(a *alteration) error {
		if count < 1 || count > math.MaxInt32 {
			return fmt.Errorf("kudu: a table cannot have %d replicas", count)
		}
		a.request.Replicas = new(int32(count))
		return nil
	}}
}

// SetOwner gives the table to another user.
func SetOwner(user string) Change {
	return Change{func(a *alteration) error {
		a.request.Owner = &user
		return nil
	}}
}

// SetComment replaces the table's comment.
func SetComment(comment string) Change {
	return Change{func(a *alteration) error {
		a.request.Comment = &comment
		return nil
	}}
}

// SetProperty sets one of the table's properties, and leaves the others. An empty value removes it.
func SetProperty(name, value string) Change {
	return Change{func(a *alteration) error {
		if a.request.Properties == nil {
			a.request.Properties = map[string]string{}
		}
		a.request.Properties[name] = value
		return nil
	}}
}

// AddColumn adds a column, which must be nullable or have a default.
func AddColumn(column Column) Change {
	return Change{func(a *alteration) error {
		if column.Key {
			return column.refuse("a key column cannot be added to a table")
		}
		if _, err := checkedSchema([]Column{column}); err != nil {
			return err
		}
		a.features = append(a.features, columnFeatures(column)...)
		return a.add(pb.AlterRequest_ADD_COLUMN, &pb.AlterRequest_Step{AddColumn: &pb.AlterRequest_AddColumn{Column: column.definition()}})
	}}
}

// DropColumn drops a column and its values.
func DropColumn(name string) Change {
	return Change{func(a *alteration) error {
		return a.add(pb.AlterRequest_DROP_COLUMN, &pb.AlterRequest_Step{DropColumn: &pb.AlterRequest_DropColumn{Name: &name}})
	}}
}

// RenameColumn gives a column a new name.
func RenameColumn(from, to string) Change {
	return Change{func(a *alteration) error {
		return a.alterColumn(&pb.AlterRequest_ColumnDelta{Name: &from, NewName: &to})
	}}
}

// SetDefault sets the cell that later inserts get for an existing column. Nil removes the default.
func SetDefault(column string, cell []byte) Change {
	return Change{func(a *alteration) error {
		if cell == nil {
			return a.alterColumn(&pb.AlterRequest_ColumnDelta{Name: &column, RemoveDefault: new(true)})
		}
		col, err := a.schema.find(column)
		if err != nil {
			return err
		}
		if err := NewRowBuilder(a.schema).checkDefault(col, cell); err != nil {
			return err
		}
		return a.alterColumn(&pb.AlterRequest_ColumnDelta{Name: &column, NewDefault: cell})
	}}
}

// SetColumnComment replaces a column's comment.
func SetColumnComment(column, comment string) Change {
	return Change{func(a *alteration) error {
		return a.alterColumn(&pb.AlterRequest_ColumnDelta{Name: &column, Comment: &comment})
	}}
}

// SetStorage replaces a column's Storage. It applies to the data that Kudu writes or compacts from then on.
func SetStorage(column string, storage Storage) Change {
	return Change{func(a *alteration) error {
		if err := storage.check(column); err != nil {
			return err
		}
		return a.alterColumn(&pb.AlterRequest_ColumnDelta{
			Name: &column, Encoding: new(int32(storage.Encoding)), Compression: new(int32(storage.Compression)), BlockSize: &storage.BlockSize,
		})
	}}
}

// SetImmutable forbids changes to a column's values, or allows them again.
func SetImmutable(column string, immutable bool) Change {
	return Change{func(a *alteration) error {
		a.features = append(a.features, uint32(pb.MasterFeature_IMMUTABLE_COLUMNS))
		return a.alterColumn(&pb.AlterRequest_ColumnDelta{Name: &column, Immutable: &immutable})
	}}
}

// AddRange adds a range partition. It fails with ErrRangeExists or ErrRangeOverlaps if another holds any of its keys.
func AddRange(r Range) Change {
	return Change{func(a *alteration) error {
		added, err := a.bounds(r)
		if err == nil && r.Hash != nil {
			a.features = append(a.features, uint32(pb.MasterFeature_RANGE_HASH))
			added.Custom = new(pb.AlterRequest_CustomHash)
			added.Custom.Hash, err = hashRules(a.schema, r.Hash)
		}
		if err != nil {
			return err
		}
		return a.add(pb.AlterRequest_ADD_RANGE, &pb.AlterRequest_Step{AddRange: added})
	}}
}

// DropRange drops the range partition with exactly these bounds, and its rows. It fails with ErrRangeNotFound.
func DropRange(r Range) Change {
	return Change{func(a *alteration) error {
		dropped, err := a.bounds(r)
		if err != nil {
			return err
		}
		return a.add(pb.AlterRequest_DROP_RANGE, &pb.AlterRequest_Step{DropRange: dropped})
	}}
}
