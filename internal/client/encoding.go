package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

func decode[T any](reply response, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(reply.body, &value); err != nil {
		return value, fmt.Errorf("the answer is not a gateway's; check the URL: %w", err)
	}
	return value, nil
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return decode[T](c.do(ctx, request{method: http.MethodGet, path: path, query: query, repeatable: true}))
}

func post[T any](ctx context.Context, c *Client, path string, body T) (response, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return response{}, err
	}
	return c.do(ctx, request{method: http.MethodPost, path: path, header: jsonHeader(), body: data})
}

func jsonHeader() http.Header { return http.Header{"Content-Type": {"application/json"}} }

// parameters makes a query of name and value pairs, leaving out the empty values.
func parameters(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Add(pairs[i], pairs[i+1])
		}
	}
	return query
}

func when(given bool, value string) string {
	if given {
		return value
	}
	return ""
}

func limitText(limit int) string         { return when(limit != 0, strconv.Itoa(limit)) }
func waitText(wait time.Duration) string { return when(wait != 0, wait.String()) }
func timeText(t time.Time) string        { return when(!t.IsZero(), t.Format(time.RFC3339Nano)) }
