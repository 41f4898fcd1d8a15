package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Config describes a load.
type Config struct {
	Seed       uint64
	Lasting    time.Duration      // the producers pace themselves to send their records in this time
	Records    int                // at least this many are sent before the end
	Messages   int                // the same for Kafka
	Broker     *localkafka.Broker // nil leaves out the streams of Messages
	Kafka      *kgo.Client
	Cluster    *client.Client
	Nodes      []*client.Client
	SourceRoot string
	Fail       func(error) // ends the run
}

// Load is the producers of all streams.
type Load struct {
	// Hurry has the producers send as fast as they are answered.
	Hurry atomic.Bool
	// Retries counts the requests that were sent again, and Full those among them that met a full queue.
	Retries, Full atomic.Int64

	config    Config
	ledgers   []*Ledger
	producers []*producer
	running   sync.WaitGroup
	ending    atomic.Bool
	tally     atomic.Pointer[Tally]
}

// Start makes the tables and streams, and sends until Finish is called or ctx ends.
func Start(ctx context.Context, config Config) (*Load, error) {
	l := &Load{config: config}
	for _, s := range Streams {
		if s.Kind == Messages && config.Broker == nil {
			continue
		}
		if err := l.create(ctx, s); err != nil {
			return nil, fmt.Errorf("making the stream %s: %w", s.Name, err)
		}
		ledger := &Ledger{Stream: s, Seed: config.Seed, Batches: make([][]Batch, s.Producers)}
		l.ledgers = append(l.ledgers, ledger)
		for number := range s.Producers {
			random := rand.New(rand.NewPCG(config.Seed, uint64(len(l.producers))))
			l.producers = append(l.producers, &producer{load: l, ledger: ledger, number: number, random: random})
		}
	}
	for _, p := range l.producers {
		if p.ledger.Share > 0 {
			l.running.Go(func() {
				if err := p.run(ctx); err != nil {
					config.Fail(err)
				}
			})
		}
	}
	return l, nil
}

func (l *Load) create(ctx context.Context, s *Stream) error {
	if s.Kind == Files {
		if err := os.Mkdir(filepath.Join(l.config.SourceRoot, s.Name), 0o755); err != nil {
			return err
		}
	}
	if s.Kind == Messages {
		if err := l.config.Broker.CreateTopic(ctx, s.Name, s.Producers); err != nil {
			return err
		}
	}
	for _, name := range s.Tables() {
		if _, err := l.config.Cluster.CreateTable(ctx, s.table(name)); err != nil {
			return err
		}
	}
	_, err := l.config.Cluster.PutStream(ctx, s.Name, s.definition(l.config))
	return err
}

// Streams returns those that were made.
func (l *Load) Streams() (made []*Stream) {
	for _, ledger := range l.ledgers {
		made = append(made, ledger.Stream)
	}
	return made
}

// Send has one more batch of a stream acknowledged by one of the nodes.
func (l *Load) Send(ctx context.Context, s *Stream, nodes ...*client.Client) error {
	at := slices.IndexFunc(l.producers, func(p *producer) bool { return p.ledger.Stream == s })
	return l.producers[at].send(ctx, nodes)
}

// Count has the requests that start from now on counted in tally, or with nil in none.
func (l *Load) Count(tally *Tally) { l.tally.Store(tally) }

// Nudge has every steady producer of requests or messages send a batch out of turn.
func (l *Load) Nudge() {
	for _, p := range l.producers {
		p.nudged.Store(p.ledger.Kind != Files)
	}
}

// Moved returns a check that passes once every steady producer of requests has had a new one acknowledged.
func (l *Load) Moved() func() error {
	before := map[*producer]int64{}
	for _, p := range l.producers {
		if p.ledger.Share > 0 && !p.ledger.HasSource() {
			before[p] = p.acknowledged.Load()
		}
	}
	return func() error {
		for p, acknowledged := range before {
			if p.acknowledged.Load() == acknowledged {
				return fmt.Errorf("producer %d of stream %s gets no acknowledgement", p.number, p.ledger.Name)
			}
		}
		return nil
	}
}

func (l *Load) noteRetry(err error) {
	l.Retries.Add(1)
	if strings.Contains(err.Error(), journal.ErrFull.Error()) {
		l.Full.Add(1)
	}
}

// Finish has the producers send what remains of their records, and returns the ledgers when they have stopped.
func (l *Load) Finish() []*Ledger {
	l.ending.Store(true)
	l.running.Wait()
	return l.ledgers
}
