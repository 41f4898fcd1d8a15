package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// GroupFilter chooses a page of groups.
type GroupFilter struct {
	Table   string // of a stream of many
	Stalled bool
	Limit   int
	After   string // the previous page's Next
}

// Groups lists order groups and counters.
func (c *Client) Groups(ctx context.Context, name string, filter GroupFilter) (api.Groups, error) {
	return get[api.Groups](ctx, c, streamPath(name, "/groups"),
		parameters("table", filter.Table, "stalled", when(filter.Stalled, "true"), "limit", limitText(filter.Limit), "after", filter.After))
}

// TableGroups changes the groups of one of a stream's many tables. An empty table is that of a stream with only one.
type TableGroups struct {
	client        *Client
	stream, table string
}

// GroupsOf returns the groups of a stream's table.
func (c *Client) GroupsOf(name, table string) TableGroups { return TableGroups{c, name, table} }

func changeGroups[Reply, Body any](ctx context.Context, g TableGroups, action string, body Body) (reply Reply, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return decode[Reply](g.client.do(ctx, request{
		method: http.MethodPost, path: streamPath(g.stream, "/groups/"+action), query: parameters("table", g.table), header: jsonHeader(), body: data,
	}))
}

// Advance gives up a gap, or raises a counter.
func (g TableGroups) Advance(ctx context.Context, change api.GroupChange) (stream.GroupState, error) {
	return changeGroups[stream.GroupState](ctx, g, "advance", change)
}

// Reset sets a group back, or forgets it.
func (g TableGroups) Reset(ctx context.Context, change api.GroupChange) (stream.GroupState, error) {
	return changeGroups[stream.GroupState](ctx, g, "reset", change)
}

// Forget drops sequence counters.
func (g TableGroups) Forget(ctx context.Context, choice api.CounterChoice) (api.Forgotten, error) {
	return changeGroups[api.Forgotten](ctx, g, "forget", choice)
}

// AdvanceGroup is Advance for a stream of one table.
func (c *Client) AdvanceGroup(ctx context.Context, name string, change api.GroupChange) (stream.GroupState, error) {
	return c.GroupsOf(name, "").Advance(ctx, change)
}

// ResetGroup is Reset for a stream of one table.
func (c *Client) ResetGroup(ctx context.Context, name string, change api.GroupChange) (stream.GroupState, error) {
	return c.GroupsOf(name, "").Reset(ctx, change)
}

// ForgetCounters is Forget for a stream of one table.
func (c *Client) ForgetCounters(ctx context.Context, name string, choice api.CounterChoice) (api.Forgotten, error) {
	return c.GroupsOf(name, "").Forget(ctx, choice)
}
