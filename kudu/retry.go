package kudu

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstBackoff = 2 * time.Millisecond
	maxBackoff   = 200 * time.Millisecond
)

// repetition says whether a request may be sent again after an attempt of unknown outcome.
type repetition bool

const (
	repeatable repetition = true
	atMostOnce repetition = false
)

// limit gives an operation the default timeout, unless it has a deadline already.
func (c *Client) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, c.config.Timeout)
}

// retry makes attempts until one succeeds, one fails for good, or time runs out.
func (c *Client) retry(ctx context.Context, repeat repetition, attempt func(context.Context) error) error {
	ctx, cancel := c.limit(ctx)
	defer cancel()
	var last *failure
	uncertain := false
	for tries := 0; ; tries++ {
		err := attempt(ctx)
		f := asFailure(err)
		if f == nil || f.retry == "" {
			if err != nil && uncertain {
				return uncertainly(err)
			}
			return err
		}
		uncertain = uncertain || f.uncertain
		// An attempt that the deadline cut short says less than the one before it.
		if last == nil || f.uncertain || ctx.Err() == nil {
			last = f
		}
		if uncertain && repeat == atMostOnce || !pause(ctx, tries) {
			return (&failure{cause: last.cause, uncertain: uncertain}).exhausted(ctx)
		}
		if c.config.OnRetry != nil {
			c.config.OnRetry(f.retry)
		}
	}
}

// pause waits for a jittered time that doubles with each try. It returns false if the context ends first.
func pause(ctx context.Context, tries int) bool {
	limit := min(firstBackoff<<min(tries, 10), maxBackoff)
	select {
	case <-time.After(limit/2 + rand.N(limit/2)):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
