package budget

import (
	"errors"
	"fmt"
	"sync"
)

// ErrCrowded means that a request gets no seat for now.
var ErrCrowded = errors.New("the node has too many requests under way")

// Seats bounds the number of requests under way. The last third is only for streams that
// hold few seats, so that requests which wait on one stream cannot keep out those of another.
type Seats struct {
	size, crowded, few int

	mu       sync.Mutex
	taken    int
	byStream map[string]int
}

// NewSeats returns size seats.
func NewSeats(size int) *Seats {
	return &Seats{size: size, crowded: size * 2 / 3, few: max(1, size/64), byStream: map[string]int{}}
}

// Take seats a request, or returns ErrCrowded. Requests for no stream share the empty name.
func (s *Seats) Take(stream string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch own := s.byStream[stream]; {
	case s.taken == s.size, s.taken >= s.crowded && own >= s.few && stream == "":
		return fmt.Errorf("%w: %d in all; try again", ErrCrowded, s.taken)
	case s.taken >= s.crowded && own >= s.few:
		return fmt.Errorf("%w: %d in all, and %d for stream %q; try again, and see in its status what they wait for", ErrCrowded, s.taken, own, stream)
	}
	s.taken++
	s.byStream[stream]++
	return nil
}

// Leave gives back a seat.
func (s *Seats) Leave(stream string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
	if s.byStream[stream]--; s.byStream[stream] == 0 {
		delete(s.byStream, stream)
	}
}
