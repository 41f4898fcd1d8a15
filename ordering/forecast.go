package ordering

import "github.com/kudugateway/kudu-gateway/ordering/journal"

// Forecast returns the letters that a replay's part would leave out now, as its receipt would list them.
func (s *Stream) Forecast(part *journal.Part) (left []journal.RecordError, err error) {
	if _, err := s.known(part); err != nil {
		return nil, err
	}
	pending := s.pendingWrites()
	s.eachClaim(nil, part, func(claim *journal.Claim, unit *rows, last *journal.Record) {
		if code := s.judge(claim, part.Claims.LastDelete, unit.count, last, pending); code != "" {
			left = append(left, leftOut(claim.Index, code))
		}
	})
	return left, nil
}
