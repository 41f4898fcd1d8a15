package raftcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/raftgroup"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	firstRetryPause = 2 * time.Millisecond
	retryPause      = 100 * time.Millisecond
)

// slot is this node's part in one group: the way to its owner, and perhaps a replica.
type slot struct {
	number   int
	replica  atomic.Pointer[raftgroup.Group]
	route    atomic.Pointer[route]
	moving   sync.Mutex               // held to replace route
	shortage atomic.Pointer[Shortage] // among the other replicas
}

// route leads to the owner with the highest term that this node has heard of.
type route struct {
	term  uint64
	owner string          // identity; empty at first
	link  *transport.Peer // nil if the owner is this node
	ctx   context.Context
	end   context.CancelFunc // when a later owner is known
}

func newSlot(ctx context.Context, number int) *slot {
	s, first := &slot{number: number}, &route{}
	first.ctx, first.end = context.WithCancel(ctx)
	s.route.Store(first)
	return s
}

func (n *Node) noteOwner(s *slot, owner string, link *transport.Peer, term uint64) {
	s.moving.Lock()
	defer s.moving.Unlock()
	if old := s.route.Load(); term > old.term {
		next := &route{term: term, owner: owner, link: link}
		next.ctx, next.end = context.WithCancel(n.ctx)
		s.route.Store(next)
		old.end()
	}
}

// Call takes a request to the partition's owner, on this node or another. The request must be
// idempotent: it is held and sent again through elections until ctx ends, which gives ErrUnavailable.
func (n *Node) Call(ctx context.Context, partition int, request []byte) ([]byte, error) {
	if err := n.awaitFounding(ctx); err != nil {
		return nil, err
	}
	if partition < 0 || partition >= n.Partitions() {
		return nil, fmt.Errorf("%w: there is no partition %d", ErrInvalid, partition)
	}
	return n.callOwner(ctx, n.slots[partition+1], request)
}

func (n *Node) awaitFounding(ctx context.Context) error {
	for !n.isFounded() {
		if !n.sleep(ctx, n.founded, time.Minute) {
			return errNotFounded
		}
	}
	return nil
}

var errNotFounded = fmt.Errorf("%w: this node has not founded or joined a cluster yet; run `gateway cluster doctor`", ErrUnavailable)

func (n *Node) callOwner(ctx context.Context, s *slot, request []byte) ([]byte, error) {
	for pause := firstRetryPause; ; pause = min(2*pause, retryPause) {
		r := s.route.Load()
		reply, err := n.attempt(ctx, s, r, transport.MethodServe, request)
		if err == nil {
			return reply, nil
		}
		gaveUp := ctx.Err() != nil && errors.Is(err, ctx.Err())
		if !gaveUp && !errors.Is(err, ErrNotOwner) && !errors.Is(err, transport.ErrLink) {
			return nil, err
		}
		if !n.sleep(ctx, r.ctx.Done(), pause) {
			return nil, n.unanswered(ctx, s)
		}
		if r.ctx.Err() != nil {
			pause = firstRetryPause // a new owner is about to be ready
		}
	}
}

func (n *Node) unanswered(ctx context.Context, s *slot) error {
	if ctx.Err() == nil {
		return fmt.Errorf("%w: this node is stopping", ErrUnavailable)
	}
	if v := n.view(); !v.hasMajority(s.number, "") {
		return fmt.Errorf("%w: no %s can be elected without %s: %w",
			ErrUnavailable, leaderTitle(s.number), strings.Join(v.absent(), ", "), ctx.Err())
	}
	return fmt.Errorf("%w: no answer from the %s: %w", ErrUnavailable, leaderTitle(s.number), ctx.Err())
}

func leaderTitle(number int) string {
	if number == layout.Control {
		return "coordinator"
	}
	return fmt.Sprintf("owner of partition %d", number-1)
}

func (n *Node) attempt(ctx context.Context, s *slot, r *route, method transport.Method, request []byte) ([]byte, error) {
	if r.link == nil {
		return s.serve(ctx, method, request)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	return r.link.Call(ctx, transport.Requests, method, uint16(s.number), request)
}

func (s *slot) serve(ctx context.Context, method transport.Method, request []byte) ([]byte, error) {
	replica := s.replica.Load()
	switch {
	case replica == nil:
		return nil, ErrNotOwner
	case method == transport.MethodHandOver:
		return nil, replica.HandOver(ctx, string(request))
	default:
		return replica.Serve(ctx, request)
	}
}

// handle answers a call from another node.
func (n *Node) handle(ctx context.Context, request transport.Request) ([]byte, error) {
	switch {
	case !n.isFounded():
		return nil, fmt.Errorf("%w: node %s has not founded or joined a cluster itself", ErrNotOwner, n.self.Name)
	case request.Method == transport.MethodJoin:
		return json.Marshal(n.sponsor(ctx, request.From.Contact))
	case request.Guest || int(request.Group) >= len(n.slots):
		return nil, fmt.Errorf("%w: the caller is not a member of this cluster", ErrInvalid)
	}
	if err := transport.CheckKnows(request.From.Knows, n.Version()); err != nil {
		return nil, err // the version has risen since the handshake
	}
	s := n.slots[request.Group]
	switch request.Method {
	case transport.MethodServe, transport.MethodHandOver:
		return s.serve(ctx, request.Method, request.Body)
	case transport.MethodReport:
		if err := n.takeReport(request.Body); err != nil {
			return nil, err
		}
		return json.Marshal(n.makeReport())
	case transport.MethodExamine:
		return json.Marshal(n.examine(ctx))
	case transport.MethodSurvey:
		return n.answerSurvey(request.Body)
	default:
		if replica := s.replica.Load(); replica != nil {
			return replica.Handle(request)
		}
		return nil, fmt.Errorf("node %s has no replica of %s", n.self.Name, layout.GroupName(s.number))
	}
}
