package intake

import (
	"context"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Whether a record has a table can change between two attempts at a batch. It must not become both a row and a dead
// letter, so the first attempt to be accepted decides.

// checkStrays compares the records that this attempt gives to no table with those that the stream's own queue has.
func (r *router) checkStrays(first *journal.Receipt) error {
	same := func(result verdict.Result, index int) bool { return result.Index == index }
	switch {
	case first == nil, r.request.replay != nil: // a source's chunk of long ago; a batch that is never retried
		return nil
	case slices.EqualFunc(slices.SortedFunc(slices.Values(first.Results), byIndex), r.strays, same):
		return nil
	case r.request.strays != nil:
		return ErrRerouted
	}
	r.request.strays = map[int]bool{}
	for _, result := range first.Results {
		r.request.strays[result.Index] = true
	}
	return errOtherStrays
}

func byIndex(a, b verdict.Result) int { return a.Index - b.Index }

// checkMisfits refuses a retry that would make dead letters of what a table took before it ceased to fit. A first
// attempt without a key need not have left a receipt in the stream's own queue.
func (r *router) checkMisfits(ctx context.Context) error {
	request := r.request
	for table, entry := range r.book {
		if entry.misfit == nil || request.Key == "" {
			continue
		}
		all := r.in.receiptsOf([]string{catalog.ChildName(request.Stream, table)}, request.batch)
		if err := all.askRepeat(ctx, request.digest); err != nil {
			return err
		}
		if all.known() != nil {
			return entry.misfit
		}
	}
	return nil
}
