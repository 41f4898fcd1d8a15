package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// Giving up before a request leaves costs nothing and shows the reason soon. The limit grows when rounds fail,
// for the sake of slow links. Once connected, the client's own and longer limits apply: giving up then puts the
// outcome in doubt.
const connectTimeout = 2 * time.Second

// doubt is what is known of the earlier attempts at one tablet's request.
type doubt struct {
	maybeSent bool      // one of them may have been applied
	since     time.Time // but not before this
	// sentBlind says that the request went out again after Kudu had no memory of it. Any answer from then on,
	// remembered or not, may be that of a second application.
	sentBlind bool
}

// attempt is one try at one tablet's request.
type attempt struct {
	batch *kudu.Batch
	id    kudu.RequestID
	doubt doubt

	rowErrors []kudu.RowError
	err       error
}

func (a *attempt) run(ctx context.Context, owner Owner, failedRounds int) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(connectTimeout<<min(failedRounds, 3), cancel)
	defer timer.Stop()
	options := kudu.SendOptions{ID: a.id, BeforeAttempt: func(ctx context.Context) error {
		timer.Stop()
		if err := owner.Verify(ctx); err != nil {
			return explained{fmt.Errorf("this node cannot confirm that it still owns the partition: %w", err)}
		}
		return nil
	}}

	if a.doubt.maybeSent && a.id != (kudu.RequestID{}) {
		var remembered bool
		if a.rowErrors, remembered, a.err = a.batch.Recall(ctx, options); remembered || a.err != nil {
			return
		}
		a.doubt.sentBlind = true
	}
	start := time.Now()
	a.rowErrors, a.err = a.batch.Send(ctx, options)
	if a.err != nil && kudu.MayHaveWritten(a.err) && !a.doubt.maybeSent {
		a.doubt.maybeSent, a.doubt.since = true, start
	}
}
