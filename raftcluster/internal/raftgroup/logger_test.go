package raftgroup

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func TestRaftsWarningsAreLoggedOnceAMinuteForEachMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		running, stop := context.WithCancel(t.Context())
		logger := newRaftLogger(running, slog.New(slog.NewTextHandler(&output, nil)), strings.ToUpper)
		logger.Info("entering leader state")
		logger.Warn("starting election", "last-leader-id", raft.ServerID(""))
		logger.Warn("starting election", "last-leader-id", raft.ServerID("a"), "servers", hclog.Fmt("%d", 3))
		for range 3 {
			logger.Error("failed", "peer", raft.Server{ID: "a"}, "error", errors.New("refused"))
			logger.Error("failed", "peer", raft.ServerAddress("b"))
			time.Sleep(repeatAfter / 2)
		}
		stop()
		logger.Error("transport shutdown")

		const failures = "level=ERROR msg=\"raft: failed\" peer=A error=refused\nlevel=ERROR msg=\"raft: failed\" peer=B\n"
		want := "level=WARN msg=\"raft: starting election\" last-leader-id=A servers=3\n" + failures + failures
		if got := regexp.MustCompile(`time=\S+ `).ReplaceAllString(output.String(), ""); got != want {
			t.Errorf("the log is:\n%swant:\n%s", got, want)
		}
	})
}
