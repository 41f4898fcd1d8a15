package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	schemaPrefix   = "avro/1/"
	maxSchemaBytes = 32 << 20 // all of them together
)

// Errors of Avro schemas.
var (
	ErrNoSchema = errors.New("there is no such schema")
	// ErrSchemaClash arises because a fingerprint leaves out logical types and defaults.
	ErrSchemaClash = errors.New("another schema has the same fingerprint")
)

// SchemaID spells a fingerprint.
func SchemaID(fingerprint uint64) string { return fmt.Sprintf("%016x", fingerprint) }

// Schema returns a registered Avro schema.
func (c *Catalog) Schema(ctx context.Context, id string) ([]byte, error) {
	if item, found := c.cluster.Get(schemaPrefix + id); found {
		return item.Value, nil
	}
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	if item, found := c.cluster.Get(schemaPrefix + id); found {
		return item.Value, nil
	}
	return nil, fmt.Errorf("%w: %q; register it with POST /v1/schemas", ErrNoSchema, id)
}

// RegisterSchema stores an Avro schema. A different text under the same id is
// refused unless replace is set, since it could change what datums mean.
func (c *Catalog) RegisterSchema(ctx context.Context, id string, schema []byte, replace bool) error {
	for {
		if err := c.Sync(ctx); err != nil {
			return err
		}
		current, found := c.cluster.Get(schemaPrefix + id)
		if bytes.Equal(current.Value, schema) {
			return nil
		}
		if found && !replace {
			return fmt.Errorf("%w, %s, but differs in what a fingerprint leaves out, such as logical types; "+
				"rename the record, or add ?replace=true", ErrSchemaClash, id)
		}
		total := len(schema) - len(current.Value)
		for _, item := range c.cluster.List(schemaPrefix) {
			total += len(item.Value)
		}
		if total > maxSchemaBytes {
			return fmt.Errorf("%w of 32 MiB of registered schemas", ErrLimit)
		}
		if _, err := c.cluster.Put(ctx, schemaPrefix+id, schema, current.Revision); !errors.Is(err, raftcluster.ErrConflict) {
			return err
		}
	}
}
