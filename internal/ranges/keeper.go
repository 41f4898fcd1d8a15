package ranges

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	askTimeout    = 5 * time.Second
	changeTimeout = 30 * time.Second
	// Kudu's master gives out none of a table's tablets while new ones start, so each change is kept short.
	rangesPerChange = 8
)

// Keeper changes the ranges of streams' tables. It is safe for concurrent use, and nodes need not take turns:
// Kudu's master refuses a range that overlaps another, so each is added once.
type Keeper struct {
	client *kudu.Client
	logger *slog.Logger
	// OwnClock and KuduClock are two witnesses of the time, so that one wrong clock drops and refuses nothing.
	// Tests replace them.
	OwnClock  func() time.Time
	KuduClock func(context.Context) (time.Time, error)
	// DownAfter is how long a tablet server may be silent and still count. Kudu's master gives it a minute.
	DownAfter time.Duration
	// Failures is where Run leaves what it could not do.
	Failures *Failures

	columns sync.Map // by table id: the index of its range column, which never changes
}

// NewKeeper returns a Keeper. It does not contact Kudu.
func NewKeeper(client *kudu.Client, logger *slog.Logger) *Keeper {
	return &Keeper{client: client, logger: logger, OwnClock: time.Now, KuduClock: client.Now, DownAfter: 45 * time.Second, Failures: new(Failures)}
}

// clocks returns the readings of both clocks, in order.
func (k *Keeper) clocks(ctx context.Context) (earlier, later time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if earlier, err = k.KuduClock(ctx); err != nil {
		return earlier, later, fmt.Errorf("reading Kudu's clock: %w", err)
	}
	if later = k.OwnClock(); later.Before(earlier) {
		return later, earlier, nil
	}
	return earlier, later, nil
}

// UnfitError says why a rule cannot work on a table.
type UnfitError struct{ reason string }

func (e *UnfitError) Error() string { return e.reason }

// layout is a table's ranges at one moment.
type layout struct {
	*calendar
	table  *kudu.Table
	column int
	ranges []interval // in order
}

func readLayout(ctx context.Context, table *kudu.Table, rule Rule) (*layout, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	partitioning, err := table.Partitioning(ctx)
	if err != nil {
		return nil, err
	}
	l := &layout{table: table}
	var kind kudu.Type
	if len(partitioning.RangeColumns) == 1 {
		l.column, _ = table.Schema().Index(partitioning.RangeColumns[0])
		kind = table.Schema().Columns()[l.column].Type
	}
	if len(partitioning.RangeColumns) != 1 || kind != kudu.Timestamp && kind != kudu.Date {
		return nil, &UnfitError{fmt.Sprintf("ranges needs a table whose one range column is a UNIXTIME_MICROS or a DATE, and table %q has the range columns %q; "+
			"make one with `gateway table create --range COLUMN`", table.Name(), partitioning.RangeColumns)}
	}
	for _, r := range partitioning.Ranges {
		l.ranges = append(l.ranges, interval{boundValue(r.Lower, unbounded.lower), boundValue(r.Upper, unbounded.upper)})
	}
	l.calendar, err = newCalendar(rule, kind)
	return l, err
}

// Check returns an *UnfitError if a rule could do nothing for a table.
func Check(ctx context.Context, table *kudu.Table, rule Rule) error {
	l, err := readLayout(ctx, table, rule)
	if err == nil && slices.Contains(l.ranges, unbounded) {
		return &UnfitError{fmt.Sprintf("table %q has one range without bounds, and Kudu cannot split a range; "+
			"make the table with `gateway table create --range COLUMN`", table.Name())}
	}
	return err
}

func boundValue(cells [][]byte, absent int64) int64 {
	switch {
	case len(cells) == 0:
		return absent
	case len(cells[0]) == 4:
		return int64(int32(binary.LittleEndian.Uint32(cells[0])))
	default:
		return int64(binary.LittleEndian.Uint64(cells[0]))
	}
}

func (l *layout) kuduRange(r interval) kudu.Range {
	bound := func(value, absent int64) [][]byte {
		switch {
		case value == absent:
			return nil
		case l.dates:
			return [][]byte{kudu.Int64Cell(value)[:4]}
		default:
			return [][]byte{kudu.Int64Cell(value)}
		}
	}
	return kudu.Range{Lower: bound(r.lower, unbounded.lower), Upper: bound(r.upper, unbounded.upper)}
}

// add adds ranges in order, and returns how many it has added. If another node or stream was first, it stops with
// an error that isRace knows.
func (k *Keeper) add(ctx context.Context, l *layout, missing []interval, why string) (added int, err error) {
	for some := range slices.Chunk(missing, rangesPerChange) {
		var changes []kudu.Change
		for _, r := range some {
			changes = append(changes, kudu.AddRange(l.kuduRange(r)))
		}
		if err := k.AddRanges(ctx, l.table, changes); err != nil {
			return added, err
		}
		for _, r := range some {
			k.logger.Info("added a range partition", "table", l.table.Name(), "from", l.text(r.lower), "to", l.text(r.upper), "why", why)
		}
		added += len(some)
	}
	return added, nil
}

func isRace(err error) bool {
	return errors.Is(err, kudu.ErrRangeExists) || errors.Is(err, kudu.ErrRangeOverlaps)
}

// AddRanges makes changes that add ranges, unless too few tablet servers are up. Kudu would accept them, and then
// keep the whole table from every client that does not know its tablets already, until the servers are back.
func (k *Keeper) AddRanges(ctx context.Context, table *kudu.Table, changes []kudu.Change) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	servers, err := k.client.TabletServers(ctx)
	if err != nil {
		return err
	}
	servers = slices.DeleteFunc(servers, func(server kudu.TabletServer) bool { return server.Silent > k.DownAfter })
	if live := len(servers); live < table.Replicas() {
		return fmt.Errorf("%w: a new range needs %d, and %d are up", kudu.ErrTooFewServers, table.Replicas(), live)
	}
	return table.Alter(ctx, changes...)
}
