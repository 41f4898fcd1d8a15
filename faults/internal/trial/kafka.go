package trial

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Faults of Kafka's broker.

// killBroker sometimes takes a node with it, whose successors then begin to read without a broker.
func (t *Trial) killBroker(ctx context.Context) error {
	err := t.Broker.Kill()
	if t.random.IntN(2) == 0 {
		err = errors.Join(err, t.killAndRestart(ctx, t.anyNode()))
	}
	return errors.Join(err, t.Broker.Start(ctx))
}

func (t *Trial) restartBroker(ctx context.Context) error {
	return errors.Join(t.Broker.Stop(), t.Broker.Start(ctx))
}

// pauseBroker leaves fetches unanswered while a node dies, so old readers and new ones are answered together.
func (t *Trial) pauseBroker(ctx context.Context) error {
	err := errors.Join(t.Broker.Pause(), t.killAndRestart(ctx, t.anyNode()))
	t.linger(time.Second)
	return errors.Join(err, t.Broker.Resume())
}

// caughtUp waits until the gateway has accepted all that Kafka has now. So the next fault meets readers at work.
func (t *Trial) caughtUp(ctx context.Context) error {
	began := time.Now()
	for name, published := range t.load.Published() {
		err := await(ctx, func() error {
			s, err := t.Client.Stream(ctx, name)
			if err == nil && s.Status.Totals.Received < published {
				err = fmt.Errorf("stream %s has %d of %d messages: %+v", name, s.Status.Totals.Received, published, s.Status.Source)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if t.Broker != nil {
		t.figures.catchUps = append(t.figures.catchUps, time.Since(began))
	}
	return nil
}
