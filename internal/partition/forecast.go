package partition

import (
	"cmp"
	"context"

	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Forecast returns the letters that Append would leave out of a replay's part, and accepts nothing. It needs version 2.
func (c *Client) Forecast(ctx context.Context, partition int, name string, part *journal.Part) ([]journal.RecordError, error) {
	r, err := c.call(ctx, partition, &call{kind: kindForecast, stream: name, generation: part.Generation, part: part})
	return cmp.Or(r.receipt, new(journal.Receipt)).Errors, err
}

func (o *owner) forecast(name string, part *journal.Part) (*journal.Receipt, error) {
	var receipt journal.Receipt
	var refusal error
	err := o.read(name, func(s *ordering.Stream) { receipt.Errors, refusal = s.Forecast(part) })
	return &receipt, cmp.Or(err, refusal)
}
