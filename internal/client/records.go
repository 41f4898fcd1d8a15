package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// Batch is one write request.
type Batch struct {
	Body            []byte
	ContentType     string
	ContentEncoding string
	Key             string // the Idempotency-Key
	Attributes      map[string]string
	Operation       string
	Schema          string        // the id of a registered Avro schema, for bare datums
	Wait            time.Duration // hold the answer until all verdicts are final
	Flush           bool
	AllResults      bool
	DryRun          bool
}

// Answer is a write's receipt, with the status that it came with.
type Answer struct {
	api.Receipt
	Status   int    `json:"-"`
	Location string `json:"-"`
}

func (b Batch) request(stream string) request {
	query := parameters("operation", b.Operation, "schema", b.Schema, "wait", waitText(b.Wait),
		"flush", when(b.Flush, "true"), "results", when(b.AllResults, "all"), "dry_run", when(b.DryRun, "true"))
	for name, value := range b.Attributes {
		query.Set("attr."+name, value)
	}
	header := http.Header(parameters("Content-Type", b.ContentType, "Content-Encoding", b.ContentEncoding, "Idempotency-Key", b.Key))
	return request{
		method: http.MethodPost, path: streamPath(stream, "/records"), query: query, header: header,
		body: b.Body, wait: b.Wait, repeatable: b.Key != "",
	}
}

func answerOf(reply response, err error) (Answer, error) {
	receipt, err := decode[api.Receipt](reply, err)
	return Answer{Receipt: receipt, Status: reply.status, Location: reply.header.Get("Location")}, err
}

// SendOnce posts a batch as it is, and does not try a node twice.
func (c *Client) SendOnce(ctx context.Context, stream string, batch Batch) (Answer, error) {
	return answerOf(c.do(ctx, batch.request(stream)))
}

// Send posts a batch, and posts it again with the same key for as long as the
// gateway is full or does not answer. A batch without a key gets a random one.
func (c *Client) Send(ctx context.Context, stream string, batch Batch) (Answer, error) {
	if batch.Key == "" {
		batch.Key = rand.Text()
	}
	r := batch.request(stream)
	r.mayHaveActed = new(bool)
	answer, err := answerOf(c.retry(ctx, r))
	if err != nil && !*r.mayHaveActed {
		err = nothingAccepted{err}
	}
	return answer, err
}

// ErrNothingAccepted matches an error of Send when it is certain that no attempt had any effect.
var ErrNothingAccepted = errors.New("nothing was accepted")

type nothingAccepted struct{ error }

func (e nothingAccepted) Unwrap() []error { return []error{e.error, ErrNothingAccepted} }

func (c *Client) retry(ctx context.Context, r request) (response, error) {
	started := time.Now()
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		reply, err := c.do(ctx, r)
		if !isTransient(err) || ctx.Err() != nil {
			return reply, err
		}
		if c.config.RetryFor > 0 && time.Since(started) >= c.config.RetryFor {
			return reply, fmt.Errorf("gave up after %s: %w", c.config.RetryFor, err)
		}
		if c.config.OnRetry != nil {
			c.config.OnRetry(err)
		}
		select {
		case <-time.After(max(backoff, min(reply.retryAfter(), maxBackoff))):
		case <-ctx.Done():
			return reply, fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// ReceiptOptions are the options of Receipt.
type ReceiptOptions struct {
	Wait       time.Duration
	AllResults bool
}

// Receipt asks what has become of a batch.
func (c *Client) Receipt(ctx context.Context, stream, batch string, options ReceiptOptions) (api.Receipt, error) {
	return decode[api.Receipt](c.do(ctx, request{
		method: http.MethodGet, path: streamPath(stream, "/batches/"+url.PathEscape(batch)),
		query: parameters("wait", waitText(options.Wait), "results", when(options.AllResults, "all")),
		wait:  options.Wait, repeatable: true,
	}))
}

// Flush writes all that a stream has queued. A wait of 0 is the gateway's default.
func (c *Client) Flush(ctx context.Context, stream string, wait time.Duration) (api.Flushed, error) {
	return decode[api.Flushed](c.do(ctx, request{
		method: http.MethodPost, path: streamPath(stream, "/flush"),
		query: parameters("wait", waitText(wait)), wait: wait, repeatable: true,
	}))
}
