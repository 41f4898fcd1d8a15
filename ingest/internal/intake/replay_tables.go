package intake

import (
	"context"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// straySerial sets a letter of the stream's own queue apart from those of the table that it is claimed in.
const straySerial = 1 << 62

// splitterOfLetter returns the splitter for a letter that failed in one of many tables.
func (d *division) splitterOfLetter(table string) (*splitter, *verdict.Reason) {
	if d.router == nil {
		if d.own().plan.Definition.Table == table {
			return d.own(), nil
		}
		return nil, noTable("the letter is of table %q, which an earlier stream of this name wrote", table)
	}
	r := d.router
	if s, entry := r.open(table); s != nil || entry.refusal != nil {
		return s, entry.refusal
	}
	return nil, r.want(table, nil)
}

// addReplayed takes a letter that had no table. No partition has watched its key, so it is superseded as any letter
// is of which nothing can be proved.
func (r *router) addReplayed(ctx context.Context, claim journal.Claim, letter sink.DeadLetter, decoded *codecs.Record) error {
	s, problem, err := r.splitterFor(ctx, decoded)
	switch {
	case err != nil:
		return err
	case s == nil:
		decoded.Problem, decoded.Skip, decoded.Row = problem, problem == nil, nil
		return r.own().addReplayed(claim, &letter, decoded)
	}
	claim.Serial, claim.Provable = claim.Serial|straySerial, false
	return decoded.DecodeAs(ctx, s.plan.decoder, func(row *codecs.Record) error {
		s.bindTo(row.Attributes())
		var placed journal.Record
		if s.plan.Definition.Grouped() {
			s.place(&placed, row.Captures) // a letter without a group is refused below
		}
		// Every replay of the letter must go to the same partition, whose claim keeps it from being written twice.
		if letter.Group = string(placed.Group); s.plan.Definition.Routing.Strategy != stream.RoundRobin {
			letter.Partition = s.route(placed.Group, row.Captures)
		}
		return s.addReplayed(claim, &letter, row)
	})
}
