package kudu_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestAColumnOfAnUnknownTypeIsLeftOut(t *testing.T) {
	t.Parallel()
	f := onOwn(t, kudutest.Options{Proxied: true}, kudu.Config{})
	kudutest.ShowAsArray(f.cluster, "tags")
	id, note := notes(1).Columns[0], notes(1).Columns[1]
	from := func(n byte) [][]byte { return [][]byte{{n, 0, 0, 0, 0, 0, 0, 0}} }
	table := f.create(kudu.TableSpec{
		Columns:      []kudu.Column{id, {Name: "tags", Type: kudu.Binary, Default: []byte("x")}, note},
		RangeColumns: []string{"id"}, Ranges: []kudu.Range{{Upper: from(10)}},
	})
	same(t, table.Schema().Unsupported(), []string{"tags"})
	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.AddRange(kudu.Range{Lower: from(10)})))
	f.writeAll(table, row(table, kudu.Insert, 1, "a"), row(table, kudu.Upsert, 10, "b"), row(table, kudu.Update, 1, "c"))
	f.holds(table, `(int64 id=1, binary tags="x", string note="c")`, `(int64 id=10, binary tags="x", string note="b")`)
	mentions(t, table.Scan(f.ctx, kudu.ScanSpec{Columns: []string{"tags"}}, nil), "a type that this client does not know")

	stored, err := table.Schema().MarshalBinary()
	check(t, err)
	restored, err := kudu.UnmarshalSchema(stored)
	check(t, err)
	same(t, restored.Equal(table.Schema()), true)
	// The first release reads version 1, skips fields that it does not know, and refuses unknown types.
	var asReleased []struct {
		Name string
		Type kudu.Type
	}
	check(t, json.Unmarshal(stored[1:], &asReleased))
	same(t, fmt.Sprint(stored[0], asReleased), "1 [{id INT64} {note STRING}]")

	for _, needed := range []kudu.Column{{Name: "tags", Type: kudu.Binary}, {Name: "tags", Type: kudu.Binary, Key: true}} {
		_, err := f.tryCreate(kudu.TableSpec{Columns: []kudu.Column{id, needed}})
		failsWith(t, err, kudu.ErrUnknownType)
		failsWith(t, err, errors.ErrUnsupported)
	}
}
