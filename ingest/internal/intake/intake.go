// Package intake takes a batch of records into a stream: it decodes them, splits
// them by partition, has each part accepted, and gathers the receipt. Routes,
// replays and sources all go through it.
package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const nameBytes = 16

// Config is what an Intake works with.
type Config struct {
	Catalog         *catalog.Catalog
	Partitions      *partition.Client
	Kudu            *kudu.Client
	Logger          *slog.Logger
	Limits          codecs.Limits
	MaxRowBytes     int64
	DeadLetterTable string
}

// Intake is safe for concurrent use.
type Intake struct {
	Config
	// decoders keeps decoding from starving Raft's heartbeats of CPU.
	decoders chan struct{}
	adopting chan struct{} // held while a request takes on new tables

	mu       sync.Mutex
	plans    map[string]*plan
	answered map[streamPartition][]string
	suspects map[string]bool // see stalls.go
}

// New returns an Intake.
func New(config Config) *Intake {
	return &Intake{
		Config: config, decoders: make(chan struct{}, runtime.GOMAXPROCS(0)+2), adopting: make(chan struct{}, 1),
		plans: map[string]*plan{}, answered: map[streamPartition][]string{}, suspects: map[string]bool{},
	}
}

// Request is a batch for a stream.
type Request struct {
	Stream      string
	Incarnation uint64 // unless 0, a later stream of the name will not do
	Data        []byte
	ContentType string
	SchemaID    string // of bare Avro datums
	Operation   string
	Attributes  map[string]string // by name in lower case
	Key         string
	// Cursor numbers a source's chunks from 1; Key must then be unique to the chunk.
	Cursor     uint64
	Wait       *time.Duration // for all verdicts, in place of the flush mode's own wait
	Flush      bool
	AllResults bool
	DryRun     bool
	// Claim grows with the memory used, and is released once the batch is accepted.
	Claim *budget.Claim
	// Accepted, if set, is called once Data is no longer needed, before any long wait for verdicts.
	Accepted func()

	batch, digest string
	total         int // of its records
	keyed         bool
	promised      bool // every partition has agreed to take its part
	replay        *Replay
	messages      *Messages
	strays        map[int]bool // the records that an earlier attempt gave to no table
	read          func(context.Context, *division) error
}

// Answer is what became of a request.
type Answer struct {
	api.Receipt
	Final      bool               // every record has its verdict
	Definition *stream.Definition // that the request was accepted under; nil for a dry run
}

// Write has a request accepted, and waits for as many verdicts as it and its
// stream ask. The end of ctx cuts that wait short, but not the acceptance,
// unless the request is a source's chunk.
func (in *Intake) Write(ctx context.Context, request *Request) (Answer, error) {
	request.read = func(ctx context.Context, d *division) error { return in.decode(ctx, request, d) }
	return in.write(ctx, request)
}

func (in *Intake) write(ctx context.Context, request *Request) (Answer, error) {
	held, cancel := request.hold(ctx)
	defer cancel()
	current, err := in.Catalog.Lookup(held, request.Stream)
	if err != nil {
		return Answer{}, err
	}
	current = in.Catalog.Fresh(current)
	request.identify(current.Definition)
	for claimed := request.Claim.Held(); ; request.Claim.Shrink(claimed) {
		d, err := in.convert(ctx, current, request)
		if err != nil {
			answer, _, err := in.answerRetry(ctx, request, current, err)
			return answer, err
		}
		answer, err := in.deliver(ctx, d, request)
		if !errors.Is(err, journal.ErrStale) && !errors.Is(err, errOtherStrays) {
			return answer, err
		}
		// Parts that were accepted under the old settings will be known as repeats.
		if current, err = in.Catalog.Latest(held, request.Stream); err != nil {
			return Answer{}, err
		}
	}
}

// hold bounds a step of the acceptance. A source's ends with ctx: the next primary
// sends the chunk again, and this node cannot own partition 0 anew until it returns.
func (r *Request) hold(ctx context.Context) (context.Context, context.CancelFunc) {
	if !r.fromSource() {
		ctx = context.WithoutCancel(ctx)
	}
	return context.WithTimeout(ctx, partition.Hold)
}

func (r *Request) fromSource() bool { return r.Cursor != 0 || r.messages != nil }

// RetryKey returns the key to send a request again with, however early it failed.
// It is empty where the hash of a body that has not been read will be the key.
func (in *Intake) RetryKey(r *Request) string {
	if key := cmp.Or(r.batch, r.Key); key != "" {
		return key
	}
	if streams, _, _ := in.Catalog.Streams(); streams[r.Stream] != nil && streams[r.Stream].Definition.Idempotency == stream.BodyHash {
		return ""
	}
	return newBatchID()
}

func newBatchID() string { return "b-" + rand.Text() }

// forgetBody frees a request's memory, which would be on nobody's budget while it waits.
func (r *Request) forgetBody() {
	r.Data = nil
	r.Claim.Release()
	if r.Accepted != nil {
		r.Accepted()
	}
}

func (r *Request) identify(definition *stream.Definition) {
	header := appendSized(appendSized(nil, []byte(r.Operation)), []byte(r.SchemaID))
	for _, name := range slices.Sorted(maps.Keys(r.Attributes)) {
		header = appendSized(appendSized(header, []byte(name)), []byte(r.Attributes[name]))
	}
	sum := func(h hash.Hash) []byte {
		h.Write(appendSized(nil, header))
		h.Write(r.Data)
		return h.Sum(nil)
	}
	// The digest only tells two bodies of one key apart. A name must differ among all bodies, so it is stronger.
	r.digest, r.batch, r.keyed = string(sum(xxhash.New())), r.Key, r.Cursor == 0
	name := func() string { return hex.EncodeToString(sum(sha256.New())[:nameBytes]) }
	switch {
	case r.Key != "":
	case r.replay != nil: // its claims keep it from being written twice
		r.batch, r.keyed = "replay-"+rand.Text(), false
	case definition.Idempotency == stream.BodyHash:
		r.batch = "h-" + name()
	default:
		r.batch, r.keyed = newBatchID(), false
	}
}

func appendSized(to, value []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(value))), value...)
}

func (in *Intake) planFor(s *catalog.Stream) (*plan, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if p := in.plans[s.Name]; p != nil && p.Generation == s.Generation {
		return p, nil
	}
	p, err := compileOrMisfit(s)
	if err != nil {
		return nil, err
	}
	live, _, _ := in.Catalog.Streams()
	maps.DeleteFunc(in.plans, func(name string, _ *plan) bool { return live[name] == nil })
	maps.DeleteFunc(in.suspects, func(name string, _ bool) bool { return live[name] == nil })
	maps.DeleteFunc(in.answered, func(l streamPartition, _ []string) bool { return live[l.stream] == nil })
	in.plans[s.Name] = p
	return p, nil
}

// Misfit says why a stream no longer fits its table, if it does not.
func (in *Intake) Misfit(s *catalog.Stream) error {
	_, err := in.planFor(s)
	return err
}
