package ranges

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	lookEvery = 250 * time.Millisecond
	tendEvery = 30 * time.Second
	warnEvery = 10 * time.Minute
	// Clocks that differ by more cannot both be right, and nothing tells which is.
	maxClockGap = 5 * time.Minute
	// A range outlasts its last row by this much, so that a row which was just let through lands before the drop.
	dropDelay = time.Minute
)

// Stream is what upkeep needs to know of a stream.
type Stream struct {
	Name       string
	Generation uint64
	TableID    string // as last seen
	Definition *stream.Definition
}

// Writes reports whether the stream writes a table, or will once it is given the table's new name.
func (s Stream) Writes(table *kudu.Table) bool {
	return s.TableID == table.ID() || s.Names(table.Name())
}

// Names reports whether the stream's table may have this name. A Hive Metastore ignores case.
func (s Stream) Names(table string) bool {
	return s.Definition.Table == table || strings.Contains(table, ".") && strings.EqualFold(s.Definition.Table, table)
}

// Catalog has the cluster's streams.
type Catalog interface {
	// Known returns this node's view, which may be behind.
	Known() []Stream
	// Latest returns every stream as the coordinator has it, or fails.
	Latest(ctx context.Context) ([]Stream, error)
}

// Run tends the table of each stream with a rule until ctx ends: when the stream changes, and twice a minute.
// One node runs it.
func (k *Keeper) Run(ctx context.Context, catalog Catalog) {
	type visit struct {
		generation   uint64
		at, warnedAt time.Time
	}
	var visits map[string]visit
	defer k.Failures.keep(func(string) bool { return false })
	for ticker := time.Tick(lookEvery); ; {
		earlier := visits
		visits = map[string]visit{}
		for _, s := range catalog.Known() {
			if s.Definition.Ranges == nil {
				continue
			}
			last := earlier[s.Name]
			if last.generation != s.Generation {
				last = visit{generation: s.Generation}
			}
			if time.Since(last.at) >= tendEvery {
				err := k.Tend(ctx, s, catalog)
				if ctx.Err() == nil {
					k.Failures.note(s, err)
				}
				if last.at = time.Now(); err != nil && ctx.Err() == nil && time.Since(last.warnedAt) >= warnEvery {
					last.warnedAt = last.at
					k.logger.Warn("a table's ranges are not kept up", "stream", s.Name, "table", s.Definition.Table, "error", err)
				}
			}
			visits[s.Name] = last
		}
		k.Failures.keep(func(name string) bool { _, tended := visits[name]; return tended })
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
	}
}

// Tend adds the ranges that a stream will soon need, and drops those that no stream keeps.
func (k *Keeper) Tend(ctx context.Context, s Stream, catalog Catalog) error {
	opening, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	table, err := k.client.OpenTable(opening, s.Definition.Table)
	if err != nil {
		return err
	}
	earlier, later, err := k.clocks(ctx)
	if err != nil {
		return err
	}
	if gap := later.Sub(earlier); gap > maxClockGap {
		return fmt.Errorf("the clocks of this node and of Kudu's master differ by %s: no range is added ahead or dropped until they agree", gap.Round(time.Second))
	}
	for {
		l, err := readLayout(ctx, table, RuleOf(s.Definition))
		if err != nil {
			return err
		}
		var missing []interval
		for _, period := range l.upcoming(later) {
			missing = append(missing, gaps(period, l.ranges)...)
		}
		if _, err := k.add(ctx, l, missing, "ahead of time"); !isRace(err) {
			return errors.Join(err, k.dropExpired(ctx, l, earlier.Add(-dropDelay), catalog))
		}
	}
}

// dropExpired reads the streams afresh for each range: this node may have been deposed, or keep raised, since the last.
func (k *Keeper) dropExpired(ctx context.Context, l *layout, now time.Time, catalog Catalog) error {
	for _, r := range l.ranges {
		if r.upper > l.oldestKept(now) {
			break
		}
		syncing, cancel := context.WithTimeout(ctx, askTimeout)
		streams, err := catalog.Latest(syncing)
		cancel()
		if err != nil {
			return fmt.Errorf("no range is dropped while the streams cannot be read: %w", err)
		}
		longest, kept, err := longestKeep(streams, l.table, l.table.Schema().Columns()[l.column].Type, now)
		switch {
		case err != nil || longest == nil:
			return err
		case kept == unbounded.lower:
			return fmt.Errorf("no range is dropped, since stream %q writes the table and has no ranges.keep", longest.Name)
		case r.upper > kept:
			return nil
		}
		// Logged first, so that no drop goes unrecorded if this node dies.
		k.logger.Info("dropping a range partition and its rows", "table", l.table.Name(), "from", l.text(r.lower), "to", l.text(r.upper),
			"stream", longest.Name, "keep", string(longest.Definition.Ranges.Keep))
		dropping, cancel := context.WithTimeout(ctx, changeTimeout)
		err = l.table.Alter(dropping, kudu.DropRange(l.kuduRange(r)))
		cancel()
		if err != nil && !errors.Is(err, kudu.ErrRangeNotFound) {
			return fmt.Errorf("dropping the range that ends at %s: %w", l.text(r.upper), err)
		}
	}
	return nil
}

// longestKeep returns the stream that keeps the table's rows the longest, and the lowest value that it keeps.
// It returns nil if none writes the table.
func longestKeep(streams []Stream, table *kudu.Table, columnType kudu.Type, now time.Time) (longest *Stream, kept int64, err error) {
	kept = unbounded.upper
	for i, s := range streams {
		if !s.Writes(table) {
			continue
		}
		oldest := unbounded.lower
		if s.Definition.Ranges != nil {
			c, err := newCalendar(RuleOf(s.Definition), columnType)
			if err != nil {
				return nil, 0, fmt.Errorf("stream %q: %w", s.Name, err)
			}
			oldest = c.oldestKept(now)
		}
		if oldest < kept {
			longest, kept = &streams[i], oldest
		}
	}
	return longest, kept, nil
}

// LongestKeep returns the stream that decides when a table's ranges are dropped, or nil if none writes the table.
func LongestKeep(streams []Stream, table *kudu.Table) (*Stream, error) {
	longest, _, err := longestKeep(streams, table, kudu.Timestamp, time.Now())
	return longest, err
}
