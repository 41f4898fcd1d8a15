package raftgroup

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// repeatAfter keeps a member that is down from filling the log: Raft reports it twice a second, in each group.
const repeatAfter = time.Minute

// raftLog passes Raft's warnings and errors on at their own levels, and the rest at debug level.
// hclog calls it under a lock of its own.
type raftLog struct {
	ctx    context.Context // what Raft says after this ends is only about the stop
	logger *slog.Logger
	nameOf func(identity string) string
	shown  map[complaint]time.Time
}

// complaint is one message about one member, or about none.
type complaint struct{ message, member string }

func newRaftLogger(ctx context.Context, logger *slog.Logger, nameOf func(identity string) string) hclog.Logger {
	intercept := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	intercept.RegisterSink(&raftLog{ctx: ctx, logger: logger, nameOf: nameOf, shown: map[complaint]time.Time{}})
	return intercept
}

// Accept is hclog's way to hand over a line. Its pairs are names and values in turn.
func (l *raftLog) Accept(_ string, given hclog.Level, message string, pairs ...any) {
	level, about := slog.LevelDebug, complaint{message: message}
	var attributes []slog.Attr
	// With no leader to have lost, an election is only how a replica starts.
	routine := false
	for pair := range slices.Chunk(pairs, 2) {
		name := fmt.Sprint(pair[0])
		text, isMember := l.describe(pair[len(pair)-1])
		if isMember {
			about.member = text
		}
		routine = routine || name == "last-leader-id" && text == ""
		attributes = append(attributes, slog.String(name, text))
	}
	if given >= hclog.Warn && !routine && l.ctx.Err() == nil && time.Since(l.shown[about]) >= repeatAfter {
		l.shown[about], level = time.Now(), slog.LevelWarn
		if given >= hclog.Error {
			level = slog.LevelError
		}
	}
	l.logger.LogAttrs(l.ctx, level, "raft: "+message, attributes...)
}

// describe gives a member by its name, since Raft knows only identities.
func (l *raftLog) describe(value any) (text string, isMember bool) {
	switch value := value.(type) {
	case raft.Server:
		return l.nameOf(string(value.ID)), true
	case raft.ServerID:
		return l.nameOf(string(value)), true
	case raft.ServerAddress:
		return l.nameOf(string(value)), true
	case hclog.Format:
		return fmt.Sprintf(fmt.Sprint(value[0]), value[1:]...), false
	}
	return fmt.Sprint(value), false
}

func (c Config) nameOf(identity string) string {
	if peer := c.Peer(identity); peer != nil {
		return peer.Name()
	}
	return identity
}
