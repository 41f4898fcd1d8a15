package partition

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

// sample is a table with one INT8 key, and a range from 5 up with two hash buckets of its own.
func sample() (*pb.SchemaResponse, *pb.LocationsResponse) {
	key := []*pb.Partitioning_ColumnRef{{Id: new(int32(10))}}
	schema := &pb.SchemaResponse{
		Schema: &pb.Schema{Columns: []*pb.Column{{Id: new(int32(10)), Key: new(true), Type: pb.DataType_INT8.Enum()}}},
		Partitioning: &pb.Partitioning{
			Range: &pb.Partitioning_Range{Columns: key},
			CustomRanges: []*pb.Partitioning_CustomRange{{
				Bounds: &pb.RowOperations{Rows: []byte{6, 1, 5, 7, 0}},
				Hash:   []*pb.Partitioning_Hash{{Columns: key, Buckets: new(int32(2))}},
			}},
		},
	}
	locations := &pb.LocationsResponse{Servers: []*pb.LocationsResponse_Server{
		{Addresses: []*pb.LocationsResponse_Address{{Host: new("a"), Port: new(uint32(1))}}},
		{Addresses: []*pb.LocationsResponse_Address{{Host: new("b"), Port: new(uint32(2))}}},
	}}
	for bucket := range byte(2) {
		locations.Tablets = append(locations.Tablets, &pb.LocationsResponse_Tablet{
			Id:        new(string('x' + rune(bucket))),
			Partition: &pb.LocationsResponse_Partition{Buckets: []int32{int32(bucket)}, Start: []byte{0, 0, 0, bucket, 0x85}},
			Replicas:  []*pb.LocationsResponse_Replica{{Server: new(uint32(0))}, {Server: new(uint32(1)), Role: pb.Role_LEADER.Enum()}},
		})
	}
	return schema, locations
}

func TestAnswersThatDisagreeMakeNoMap(t *testing.T) {
	schema, locations := sample()
	schema.Partitioning.CustomRanges = nil
	if _, err := NewMap(schema, locations); err == nil {
		t.Fatal("tablets were accepted without their hash rule")
	}
}

func TestManyCallersPassAFailedLeaderOnlyOnce(t *testing.T) {
	m, err := NewMap(sample())
	if err != nil {
		t.Fatal(err)
	}
	tablet := m.Tablet("x")
	first := tablet.Leader()
	tablet.Pass(first)
	tablet.Pass(first)
	if first != "b:2" || tablet.Leader() != "a:1" {
		t.Fatalf("went from %s to %s, want b:2 to a:1", first, tablet.Leader())
	}
}

func FuzzKeysSortAsTheirValues(f *testing.F) {
	f.Add([]byte("a"), int8(1), []byte("a\x00"), int8(-1))
	f.Add([]byte{}, int8(-1), []byte{}, int8(0))
	columns := []KeyColumn{{Index: 0}, {Index: 1, Width: 1}}
	f.Fuzz(func(t *testing.T, textA []byte, numberA int8, textB []byte, numberB int8) {
		a := AppendKey(nil, columns, [][]byte{textA, {byte(numberA)}})
		b := AppendKey(nil, columns, [][]byte{textB, {byte(numberB)}})
		if want := cmp.Or(bytes.Compare(textA, textB), cmp.Compare(numberA, numberB)); bytes.Compare(a, b) != want {
			t.Fatalf("%q against %q is not %d", a, b, want)
		}
	})
}

func FuzzNewMap(f *testing.F) {
	schema, locations := sample()
	encodedSchema, _ := proto.Marshal(schema)
	encodedLocations, _ := proto.Marshal(locations)
	f.Add(encodedSchema, encodedLocations, []byte{6})
	f.Add(encodedSchema, encodedLocations, []byte{4})
	f.Fuzz(func(t *testing.T, encodedSchema, encodedLocations, cell []byte) {
		var schema pb.SchemaResponse
		var locations pb.LocationsResponse
		if proto.Unmarshal(encodedSchema, &schema) != nil || proto.Unmarshal(encodedLocations, &locations) != nil {
			return
		}
		m, err := NewMap(&schema, &locations)
		if err != nil {
			return
		}
		key := &Key{Cells: slices.Repeat([][]byte{cell}, len(schema.GetSchema().GetColumns()))}
		if tablet := m.Find(key); tablet != nil && (m.Tablets[tablet.Index] != tablet || tablet.Leader() == "") {
			t.Fatalf("found a tablet that cannot be used: %v", tablet)
		}
	})
}
