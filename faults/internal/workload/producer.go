package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
)

const (
	// An impatient producer leaves requests behind that are still under way, as real ones do.
	firstTimeout   = 1500 * time.Millisecond
	longestTimeout = time.Minute
	retryPause     = 50 * time.Millisecond
	pacePause      = 10 * time.Millisecond
	oneRepeatIn    = 25
)

// producer sends one batch at a time, so the order of its records' acceptance is known.
type producer struct {
	load         *Load
	ledger       *Ledger
	number       int
	acknowledged atomic.Int64 // batches
	nudged       atomic.Bool

	sending sync.Mutex
	random  *rand.Rand
}

func (p *producer) run(ctx context.Context) error {
	records := p.load.config.Records
	if p.ledger.Kind == Messages {
		records = p.load.config.Messages
	}
	quota := float64(records) * p.ledger.Share / float64(p.ledger.Producers*p.ledger.BatchSize)
	perSecond := quota / p.load.config.Lasting.Seconds()
	for due := time.Now(); ctx.Err() == nil; {
		sent, ending := p.acknowledged.Load(), p.load.ending.Load()
		if ending && float64(sent) >= quota && (sent%window == 0 || p.ledger.Kind == Files) {
			return nil
		}
		// A file or message is never refused, so nothing but its pace holds their producer back.
		if hurry := ending || p.nudged.Swap(false) || p.load.Hurry.Load() && !p.ledger.HasSource(); !hurry {
			if time.Now().Before(due) {
				time.Sleep(pacePause)
				continue
			}
			due = due.Add(time.Duration(2 * rand.Float64() / perSecond * float64(time.Second)))
		}
		if err := p.send(ctx, p.load.config.Nodes); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// send has the next batch acknowledged, and enters it in the ledger.
func (p *producer) send(ctx context.Context, nodes []*client.Client) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	number, entry := int(p.acknowledged.Load()), Batch{Sent: time.Now()}
	batch := client.Batch{
		Body: p.ledger.body(p.ledger.Seed, p.number, number), ContentType: "application/x-ndjson", Key: BatchKey(p.number, number),
	}
	var sends int
	var err error
	switch {
	case p.ledger.Kind == Files:
		err = p.drop(batch)
	case p.ledger.Kind == Messages:
		err = p.publish(ctx, number, batch.Body)
	case p.ledger.Share > 0 && p.random.IntN(oneRepeatIn) == 0:
		sends = 2 // as if the answer had been lost
	default:
		sends = 1
	}
	if err != nil {
		return err
	}
	for range sends {
		answer, err := p.post(ctx, nodes, batch)
		if err != nil {
			return fmt.Errorf("stream %s, batch %s: %w", p.ledger.Name, batch.Key, err)
		}
		entry.Receipts = append(entry.Receipts, answer.Receipt)
	}
	entry.Acknowledged = time.Now()
	p.ledger.Batches[p.number] = append(p.ledger.Batches[p.number], entry)
	p.acknowledged.Add(1)
	return nil
}

func (p *producer) drop(batch client.Batch) error {
	path := filepath.Join(p.load.config.SourceRoot, p.ledger.Name, batch.Key)
	if err := os.WriteFile(path, batch.Body, 0o644); err != nil {
		return err
	}
	return os.Rename(path, path+".ndjson")
}

// post tries the nodes in turn until one acknowledges. A refusal other than a 503 ends the run.
func (p *producer) post(ctx context.Context, nodes []*client.Client, batch client.Batch) (client.Answer, error) {
	timeout := firstTimeout
	for turn := p.random.IntN(len(nodes)); ctx.Err() == nil; turn++ {
		tally := p.load.tally.Load()
		if tally != nil || p.ledger.Share == 0 {
			timeout = longestTimeout
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		answer, err := nodes[turn%len(nodes)].SendOnce(limited, p.ledger.Name, batch)
		cancel()
		// Nothing was sent to a node that is not listening, and a load balancer would pass it over too.
		if errors.Is(err, syscall.ECONNREFUSED) {
			time.Sleep(pacePause)
			continue
		}
		tally.add(err)
		if status := client.StatusOf(err); err == nil || status != 0 && status != http.StatusServiceUnavailable {
			return answer, err
		}
		p.load.noteRetry(err)
		if errors.Is(err, context.DeadlineExceeded) {
			timeout = min(2*timeout, longestTimeout)
		}
		time.Sleep(retryPause)
	}
	return client.Answer{}, context.Cause(ctx)
}
