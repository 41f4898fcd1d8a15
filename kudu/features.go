package kudu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

var featureNames = map[pb.MasterFeature]string{
	pb.MasterFeature_IGNORE_OPERATIONS: "insert_ignore, update_ignore and delete_ignore (added in Kudu 1.14)",
	pb.MasterFeature_RANGE_HASH:        "hash rules for single ranges (added in Kudu 1.17)",
	pb.MasterFeature_UPSERT_IGNORE:     "upsert_ignore (added in Kudu 1.17)",
	pb.MasterFeature_IMMUTABLE_COLUMNS: "immutable columns (added in Kudu 1.17)",
	pb.MasterFeature_AUTO_INCREMENT:    "auto-incrementing columns (added in Kudu 1.17)",
}

func unsupported(features []uint32) *failure {
	var names []string
	for _, feature := range slices.Compact(slices.Sorted(slices.Values(features))) {
		names = append(names, featureNames[pb.MasterFeature(feature)])
	}
	return &failure{kind: errors.ErrUnsupported, cause: fmt.Errorf("this cluster lacks %s", strings.Join(names, " and "))}
}

// columnFeatures lists what the columns need. A master that is not asked ignores attributes that it does not know.
func columnFeatures(columns ...Column) (features []uint32) {
	for _, c := range columns {
		if c.Immutable {
			features = append(features, uint32(pb.MasterFeature_IMMUTABLE_COLUMNS))
		}
		if c.AutoIncrement {
			features = append(features, uint32(pb.MasterFeature_AUTO_INCREMENT))
		}
	}
	return features
}

// Supports returns nil if the cluster has the operation, and errors.ErrUnsupported if it is too old.
func (c *Client) Supports(ctx context.Context, op Op) error {
	var feature pb.MasterFeature
	switch op {
	case InsertIgnore, UpdateIgnore, DeleteIgnore:
		feature = pb.MasterFeature_IGNORE_OPERATIONS
	case UpsertIgnore:
		feature = pb.MasterFeature_UPSERT_IGNORE
	default:
		return nil
	}
	// Only a yes is remembered, as the cluster may be upgraded.
	if _, known := c.features.Load(feature); known {
		return nil
	}
	call := masterCall{method: "Ping", request: &pb.Empty{}, features: []uint32{uint32(feature)}}
	if err := c.askMaster(ctx, call, new(pb.MasterResponse)); err != nil {
		return err
	}
	c.features.Store(feature, true)
	return nil
}
