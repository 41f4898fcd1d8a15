package kudu

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

// Table is a table with the columns that it had when it was opened. It follows the table through a rename,
// but never passes to another table of the same name. It is safe for concurrent use.
type Table struct {
	client     *Client
	name, id   string
	schema     *Schema
	wireSchema []byte

	token      atomic.Pointer[pb.SignedToken] // authorizes calls to tablet servers
	located    atomic.Pointer[locations]
	relocating chan struct{} // a lock that can be waited for with a context
}

type locations struct {
	*partition.Map
	askedAt time.Time
}

// OpenTable asks the master for the table's current schema.
func (c *Client) OpenTable(ctx context.Context, name string) (*Table, error) {
	var response pb.SchemaResponse
	if err := c.askMaster(ctx, schemaCall(&pb.TableRef{Name: &name}), &response); err != nil {
		return nil, err
	}
	return c.newTable(&response)
}

func schemaCall(table *pb.TableRef) masterCall {
	return masterCall{method: "GetTableSchema", request: &pb.TableRequest{Table: table}}
}

func (c *Client) newTable(response *pb.SchemaResponse) (*Table, error) {
	schema, err := schemaFromWire(response.GetSchema())
	if err != nil {
		return nil, err
	}
	t := &Table{client: c, name: response.GetTableName(), id: response.GetTableId(), schema: schema, relocating: make(chan struct{}, 1)}
	t.token.Store(response.GetAuthorizationToken())
	t.wireSchema, err = proto.Marshal(schema.toWire((*Column).layoutOnly))
	return t, err
}

// Name returns the name under which the table was opened.
func (t *Table) Name() string { return t.name }

// ID returns Kudu's id for the table, which no other table ever has.
func (t *Table) ID() string { return t.id }

// Schema returns the columns that the table had when it was opened.
func (t *Table) Schema() *Schema { return t.schema }

// locate returns locations that the master was asked for after the given time, with retries.
func (t *Table) locate(ctx context.Context, after time.Time) (*locations, error) {
	if known := t.located.Load(); known != nil && known.askedAt.After(after) {
		return known, nil
	}
	err := t.client.retry(ctx, repeatable, func(ctx context.Context) error { return t.relocate(ctx, after) })
	return t.located.Load(), err
}

// relocate makes one attempt to renew the locations and the token, unless another caller has since the given time.
func (t *Table) relocate(ctx context.Context, after time.Time) error {
	select {
	case t.relocating <- struct{}{}:
		defer func() { <-t.relocating }()
	case <-ctx.Done():
		return &failure{cause: fmt.Errorf("waiting for the master: %w", ctx.Err()), retry: retryUnreachable}
	}
	if known := t.located.Load(); known != nil && known.askedAt.After(after) {
		return nil
	}
	askedAt, table := time.Now(), &pb.TableRef{Id: &t.id}
	var schema pb.SchemaResponse
	if err := t.client.askOnce(ctx, schemaCall(table), &schema); err != nil {
		return err
	}
	t.token.Store(schema.GetAuthorizationToken())
	var tablets pb.LocationsResponse
	request := &pb.LocationsRequest{Table: table, Limit: new(uint32(math.MaxInt32)), InternServers: new(true)}
	if err := t.client.askOnce(ctx, masterCall{method: "GetTableLocations", request: request}, &tablets); err != nil {
		return err
	}
	m, err := partition.NewMap(&schema, &tablets)
	if err != nil {
		return &failure{cause: err, retry: retryMoved}
	}
	t.located.Store(&locations{m, askedAt})
	return nil
}
