package partition

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

const bucketSize = 4 // of each hash bucket at the front of a partition key

var errBounds = errors.New("a range's bounds are malformed")

// NewMap combines two answers of the master. It fails if they disagree, as when a range changed between them.
func NewMap(schema *pb.SchemaResponse, locations *pb.LocationsResponse) (*Map, error) {
	columns, partitioning := schema.GetSchema().GetColumns(), schema.GetPartitioning()
	rangeColumns, err := ResolveColumns(columns, partitioning.GetRange().GetColumns())
	if err != nil {
		return nil, err
	}
	m := &Map{byID: map[string]*Tablet{}, rangeColumns: rangeColumns}
	if err := m.addTablets(locations); err != nil {
		return nil, err
	}
	custom := map[string][]*pb.Partitioning_Hash{}
	for _, r := range partitioning.GetCustomRanges() {
		lower, err := lowerBound(columns, rangeColumns, r.GetBounds())
		if err != nil {
			return nil, err
		}
		custom[string(lower)] = r.GetHash()
	}
	for _, r := range m.ranges {
		hash, ok := custom[string(r.lower)]
		if !ok {
			hash = partitioning.GetHash()
		}
		if err := r.arrange(columns, hash); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// ResolveColumns finds the key columns with the given ids.
func ResolveColumns(columns []*pb.Column, refs []*pb.Partitioning_ColumnRef) ([]KeyColumn, error) {
	resolved := make([]KeyColumn, len(refs))
	for i, ref := range refs {
		index := slices.IndexFunc(columns, func(c *pb.Column) bool { return !c.GetKey() || c.GetId() == ref.GetId() })
		if index < 0 || !columns[index].GetKey() {
			return nil, fmt.Errorf("the table is partitioned by column id %d, which is not in its key", ref.GetId())
		}
		resolved[i] = KeyColumn{Index: index, Width: keyWidth(columns[index].GetType())}
	}
	return resolved, nil
}

func (m *Map) addTablets(locations *pb.LocationsResponse) error {
	byLower := map[string]*keyRange{}
	for i, location := range locations.GetTablets() {
		tablet, err := newTablet(location, locations.GetServers())
		if err != nil {
			return err
		}
		tablet.Index = i
		m.Tablets = append(m.Tablets, tablet)
		m.byID[tablet.ID] = tablet

		rangePart := func(key []byte) []byte { return key[min(len(key), bucketSize*len(tablet.buckets)):] }
		lower := rangePart(location.GetPartition().GetStart())
		r := byLower[string(lower)]
		if r == nil {
			r = &keyRange{lower: lower, upper: rangePart(location.GetPartition().GetEnd())}
			byLower[string(lower)] = r
			m.ranges = append(m.ranges, r)
		}
		r.tablets = append(r.tablets, tablet)
	}
	slices.SortFunc(m.ranges, func(a, b *keyRange) int { return bytes.Compare(a.lower, b.lower) })
	return nil
}

func newTablet(location *pb.LocationsResponse_Tablet, servers []*pb.LocationsResponse_Server) (*Tablet, error) {
	t := &Tablet{ID: location.GetId(), buckets: location.GetPartition().GetBuckets()}
	for _, replica := range location.GetReplicas() {
		if int64(replica.GetServer()) >= int64(len(servers)) {
			return nil, fmt.Errorf("tablet %s is on a server that the master did not list", t.ID)
		}
		if replica.GetRole() == pb.Role_LEADER {
			t.leader.Store(int32(len(t.Replicas)))
		}
		for _, address := range servers[replica.GetServer()].GetAddresses() {
			t.Replicas = append(t.Replicas, net.JoinHostPort(address.GetHost(), strconv.Itoa(int(address.GetPort()))))
		}
	}
	if len(t.Replicas) == 0 {
		return nil, fmt.Errorf("the master knows no server for tablet %s", t.ID)
	}
	t.leader.Store(t.leader.Load() % int32(len(t.Replicas)))
	return t, nil
}

// arrange gives the range its hash rules, and checks that it has exactly one tablet for each set of buckets.
func (r *keyRange) arrange(columns []*pb.Column, hash []*pb.Partitioning_Hash) error {
	mismatch := errors.New("a range's tablets do not match its hash rules")
	count := 1
	for _, h := range hash {
		hashed, err := ResolveColumns(columns, h.GetColumns())
		if err != nil {
			return err
		}
		if count *= int(h.GetBuckets()); count < 1 || count > len(r.tablets) {
			return mismatch
		}
		r.rules = append(r.rules, hashRule{columns: hashed, buckets: uint64(h.GetBuckets()), seed: uint64(h.GetSeed())})
	}
	slices.SortFunc(r.tablets, func(a, b *Tablet) int { return slices.Compare(a.buckets, b.buckets) })
	expected := make([]int32, len(hash))
	for i, tablet := range r.tablets {
		for rule, rest := len(hash)-1, int32(i); rule >= 0; rule-- {
			expected[rule], rest = rest%hash[rule].GetBuckets(), rest/hash[rule].GetBuckets()
		}
		if i >= count || !slices.Equal(tablet.buckets, expected) {
			return mismatch
		}
	}
	return nil
}

// lowerBound returns the encoded key of the first of a range's two bounds, or nothing if it sets no column.
func lowerBound(columns []*pb.Column, rangeColumns []KeyColumn, bounds *pb.RowOperations) ([]byte, error) {
	bitmapSize := (len(columns) + 7) / 8
	headerSize := 1 + bitmapSize
	if slices.ContainsFunc(columns, (*pb.Column).GetNullable) {
		headerSize += bitmapSize
	}
	rows := bounds.GetRows()
	if len(rows) < headerSize || rows[0] != byte(pb.RowOperations_LOWER_BOUND) {
		return nil, errBounds
	}
	set, rest := rows[1:], rows[headerSize:]
	cells, bounded := make([][]byte, len(columns)), false
	for i, column := range columns {
		if set[i/8]&(1<<(i%8)) == 0 {
			continue
		}
		var ok bool
		if cells[i], rest, ok = CutCell(rest, bounds.GetIndirect(), keyWidth(column.GetType())); !ok {
			return nil, errBounds
		}
		bounded = true
	}
	if !bounded {
		return nil, nil
	}
	return AppendKey(nil, rangeColumns, cells), nil
}

// IndirectSize is what a variable-width cell takes in a row on the wire: its offset and its length.
const IndirectSize = 16

// CutCell takes one cell off the front of a row in Kudu's wire layout. Width is 0 for text and bytes.
func CutCell(row, indirect []byte, width int) (cell, rest []byte, ok bool) {
	if width > 0 {
		if len(row) < width {
			return nil, nil, false
		}
		return row[:width], row[width:], true
	}
	if len(row) < IndirectSize {
		return nil, nil, false
	}
	offset, length := binary.LittleEndian.Uint64(row), binary.LittleEndian.Uint64(row[8:])
	if size := uint64(len(indirect)); offset > size || length > size-offset {
		return nil, nil, false
	}
	return indirect[offset : offset+length], row[IndirectSize:], true
}
