package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func streamPath(name, rest string) string { return "/v1/streams/" + url.PathEscape(name) + rest }

// Streams lists the streams.
func (c *Client) Streams(ctx context.Context) ([]api.Stream, error) {
	list, err := get[api.Streams](ctx, c, "/v1/streams", nil)
	return list.Streams, err
}

// Stream describes one stream.
func (c *Client) Stream(ctx context.Context, name string) (api.Stream, error) {
	return get[api.Stream](ctx, c, streamPath(name, ""), nil)
}

// PutStream makes or changes a stream. The definition is JSON, such as {"table": "orders"}.
func (c *Client) PutStream(ctx context.Context, name string, definition []byte) (api.Stream, error) {
	return decode[api.Stream](c.do(ctx, request{
		method: http.MethodPut, path: streamPath(name, ""), header: jsonHeader(), body: definition, repeatable: true,
	}))
}

// CheckStream says what PutStream would do, and changes nothing.
func (c *Client) CheckStream(ctx context.Context, name string, definition []byte) (api.Applied, error) {
	return decode[api.Applied](c.do(ctx, request{
		method: http.MethodPut, path: streamPath(name, ""), query: parameters("dry_run", "true"), header: jsonHeader(), body: definition, repeatable: true,
	}))
}

// DeleteStream deletes a stream; with force, even one that still holds records.
func (c *Client) DeleteStream(ctx context.Context, name string, force bool) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, path: streamPath(name, ""), query: parameters("force", when(force, "true"))})
	return err
}

// Pause stops a stream's flushes. It still accepts records.
func (c *Client) Pause(ctx context.Context, name string) (api.Stream, error) {
	return decode[api.Stream](c.do(ctx, request{method: http.MethodPost, path: streamPath(name, "/pause"), repeatable: true}))
}

// Resume undoes Pause, and the pause of on_error.
func (c *Client) Resume(ctx context.Context, name string) (api.Stream, error) {
	return decode[api.Stream](c.do(ctx, request{method: http.MethodPost, path: streamPath(name, "/resume")}))
}

// Seek says where a stream's Kafka source goes on.
func (c *Client) Seek(ctx context.Context, name string, seek api.Seek) (api.Sought, error) {
	return decode[api.Sought](post(ctx, c, streamPath(name, "/seek"), seek))
}

// DeadLetterFilter chooses dead letters. The zero value chooses all.
type DeadLetterFilter struct {
	Code, Batch  string
	IDs          []string
	Since, Until time.Time
	Limit        int
	After        string // the previous page's Next
}

// ChoosesAll reports whether the filter leaves no dead letter out.
func (f DeadLetterFilter) ChoosesAll() bool { return f.query().Encode() == "" }

func (f DeadLetterFilter) query() url.Values {
	query := parameters("code", f.Code, "batch", f.Batch, "since", timeText(f.Since), "until", timeText(f.Until),
		"limit", limitText(f.Limit), "after", f.After)
	query["id"] = f.IDs
	return query
}

// DeadLetters returns one page of a stream's dead letters.
func (c *Client) DeadLetters(ctx context.Context, name string, filter DeadLetterFilter) (api.DeadLetters, error) {
	return get[api.DeadLetters](ctx, c, streamPath(name, "/dead-letters"), filter.query())
}

// ReplayDeadLetters sends dead letters through their stream again.
func (c *Client) ReplayDeadLetters(ctx context.Context, name string, filter DeadLetterFilter, overwrite bool) (api.Replayed, error) {
	query := filter.query()
	if overwrite {
		query.Set("overwrite", "true")
	}
	return decode[api.Replayed](c.do(ctx, request{
		method: http.MethodPost, path: streamPath(name, "/dead-letters/replay"), query: query, wait: longOperation,
	}))
}

// PurgeDeadLetters deletes dead letters.
func (c *Client) PurgeDeadLetters(ctx context.Context, name string, filter DeadLetterFilter) (api.Purged, error) {
	return decode[api.Purged](c.do(ctx, request{
		method: http.MethodDelete, path: streamPath(name, "/dead-letters"), query: filter.query(), wait: longOperation,
	}))
}
