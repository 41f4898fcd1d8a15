package sink

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// tokenLife is how long Kudu honours the privileges in a token: its --authz_token_validity_seconds.
const tokenLife = 5 * time.Minute

// needs reports whether an operation needs one of Kudu's privileges: INSERT, UPDATE or DELETE.
func needs(operation, privilege string) bool {
	verb := strings.ToUpper(strings.TrimSuffix(operation, "_ignore"))
	return verb == privilege || verb == "UPSERT" && privilege != "DELETE"
}

// dropUnauthorized takes an attempt that failed. Kudu refuses a whole request if one row needs a privilege that the
// gateway lacks. If the stream's own operation needs it, all rows wait for an admin. Otherwise those that need it
// fail, and the next round sends the others. It returns the reason why rows are still pending.
func (d *delivery) dropUnauthorized(ctx context.Context, a *attempt) error {
	privileges := []string{"INSERT", "UPDATE", "DELETE"}
	at := slices.IndexFunc(privileges, func(name string) bool { return strings.HasSuffix(a.err.Error(), "not authorized to "+name) })
	if at < 0 || d.settings.Operation == "" || needs(d.settings.Operation, privileges[at]) {
		return a.err
	}
	if d.refused.IsZero() {
		d.refused = time.Now()
	}
	// The shorter request has the same id. So the longer one must not be on its way with a token that Kudu still takes.
	if a.doubt.maybeSent && time.Since(d.refused) < tokenLife {
		return explained{fmt.Errorf("the gateway lacks Kudu's %s privilege on table %q: "+
			"the rows that need it fail within %s, unless it is granted", privileges[at], d.flush.Table, tokenLife)}
	}
	reason := verdict.Reason{Code: verdict.CodeRejected, Message: "the gateway lacks Kudu's " + privileges[at] + " privilege on this table"}
	if a.doubt.sentBlind {
		reason = verdict.Reason{Code: verdict.CodeUnconfirmed, Message: metItselfMessage + "not authorized to " + privileges[at]}
	}
	for _, position := range a.batch.Positions() {
		if needs(d.flush.Rows[position].Data.Op().String(), privileges[at]) {
			d.fail(Failure{Position: position, Reason: reason})
		}
	}
	// The next owner must send the same rows under that id, so it has to know of these verdicts first.
	d.settleAhead()
	if err := d.owner.Log(ctx, nil); err != nil {
		return err
	}
	return a.err
}
