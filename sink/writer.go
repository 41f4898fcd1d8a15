// Package sink writes each flush to Kudu exactly once with a verdict for every row, and keeps the dead-letter
// table. docs/exactly-once.md explains the protocol.
package sink

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/ranges"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// FlushID names a flush for good. Kudu does not compare bodies, so one id must always come with the same rows
// in the same order.
type FlushID struct {
	Writer      uint64 // drawn by the owner that cut the flush
	Incarnation uint64 // of the stream
	Number      uint64 // rises with each flush
	Partition   int
}

// Row is one row of a Flush.
type Row struct {
	Data     kudu.Row // never modified
	Sequence int64
	Numbered bool // Sequence goes into the flush's SequenceColumn
	Settled  bool // its verdict is already logged, so it is left out
}

// Flush is a fixed list of rows for one table: about 8 MiB at most, plus one row.
type Flush struct {
	ID             FlushID
	Table          string
	TableID        string       // of the table that Schema came from
	Schema         *kudu.Schema // what Rows were encoded under
	SequenceColumn string       // a name in Schema
	Rows           []Row
	Resent         bool      // another owner or an earlier run may have sent it
	CutAt          time.Time // by the wall clock
	// Marked says that no owner sends rows before it has logged the marks that they need.
	Marked bool
	// Sorted says that every owner sends each tablet's rows by key.
	Sorted bool
	// Reached has the number of the writer's last write to a tablet, from a recent Mark or Verdicts.
	Reached map[string]uint64
	Blind   []string // the tablets of the blind marks so far
	Lookup  EarlyLookup
}

// Mark is what the next owner must know before rows go to a tablet. attempt.go says why.
type Mark struct {
	Tablet string // its id, and that of the slice if it is not the first
	// Blind: the rows go again although Kudu may have applied and forgotten them.
	// Otherwise: the flush's writer has introduced itself to the tablet, and is about to send it rows.
	Blind bool
}

// Settings are those of a stream that a flush follows while it is stalled.
type Settings struct {
	Table         string // changes only when the table has been renamed
	WaitForTablet bool   // a row outside every range partition waits, instead of failing
	Operation     string // that of most rows
	Ranges        ranges.Rule
	HasEvents     bool // its records are change events
}

// Failure is the verdict of a row that was not written, or cannot be confirmed.
type Failure struct {
	Position int // in Flush.Rows
	verdict.Reason
}

// Verdicts settles rows of a flush. Those without a Failure were written.
type Verdicts struct {
	Positions []int     // ascending; nil means all that remained, and the flush is finished
	Failures  []Failure // by ascending position
	Reached   []string  // with the last verdicts: the tablets, as in Mark, that need no introduction next time
}

// Owner is the partition's owner, on whose behalf a flush is written.
type Owner interface {
	// Verify fails unless the node still owns the partition. It is called from several goroutines at once.
	Verify(ctx context.Context) error
	// Settle takes verdicts to be logged. It must not block.
	Settle(Verdicts)
	// Log returns once the mark, unless it is nil, and all that Settle has taken are logged.
	// It is called from several goroutines at once.
	Log(ctx context.Context, mark *Mark) error
	// Settings returns the stream's settings as they are now.
	Settings() Settings
	// Origin names the record of a row, for users.
	Origin(position int) string
	// Stalled says why the flush is not moving, or "" once it moves again.
	Stalled(reason string)
}

// Config configures a Writer. Only Client is required.
type Config struct {
	Client          *kudu.Client
	DeadLetterTable string // default gateway_dead_letters
	// KuduMemory is how long Kudu remembers a writer: its --remember_clients_ttl_ms. The default is an hour.
	KuduMemory time.Duration
	Logger     *slog.Logger
}

// Writer writes flushes and dead letters. It is safe for concurrent use.
type Writer struct {
	stalled crowd
	config  Config
	tables  *lookups
	keeper  *ranges.Keeper
}

// NewWriter returns a Writer. It does not contact Kudu.
func NewWriter(config Config) *Writer {
	config.DeadLetterTable = cmp.Or(config.DeadLetterTable, "gateway_dead_letters")
	config.KuduMemory = cmp.Or(config.KuduMemory, time.Hour)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Writer{config: config, tables: newLookups(config.Client), keeper: ranges.NewKeeper(config.Client, config.Logger)}
}

// Write writes a flush and settles every row with the owner. It retries whatever Kudu does: it returns nil after
// the final Settle, or else ctx's error.
func (w *Writer) Write(ctx context.Context, flush Flush, owner Owner) error {
	stall := w.newStall(flush.Table, flush.ID, owner)
	defer stall.end(ctx)
	d := newDelivery(&flush, owner, stall)
	d.ids, d.memory, d.keeper = rowIDs, w.config.KuduMemory, w.keeper
	d.open = func(ctx context.Context) (*kudu.Table, error) {
		d.settings = owner.Settings()
		flush.Table, stall.table = d.settings.Table, d.settings.Table
		return w.tables.lookUpFor(ctx, &flush)
	}
	if err := d.run(ctx, splitByWidth(&flush)); err != nil {
		return err
	}
	owner.Settle(Verdicts{Failures: d.takeFailures(), Reached: d.reached})
	return nil
}
