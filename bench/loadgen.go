package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

var loadgenTime = regexp.MustCompile(`time total\s*: (\S+) ms`)

// loadgenWriter runs Kudu's C++ client through `kudu perf loadgen`. Its time is the one that the
// tool reports, which leaves out its start.
type loadgenWriter struct{}

func (loadgenWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	threads := cores()
	for t.rows%threads != 0 {
		threads--
	}
	r.quiesce()
	var printed string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Fixed strings, since making them up would cost the tool more than writing them.
		printed, err = r.local.CLI(ctx, "perf", "loadgen", strings.Join(r.kuduMasters, ","), "--table_name="+t.table.Name(),
			fmt.Sprint("--num_threads=", threads), fmt.Sprint("--num_rows_per_thread=", t.rows/threads),
			fmt.Sprint("--use_random_pk=", t.random), "--string_fixed="+string(texts[1]))
	}()
	return r.meter(t.rows, subjects{client: awaitChild("kudu", done)}, func() (timing, error) {
		if <-done; err != nil {
			return timing{}, err
		}
		found := loadgenTime.FindStringSubmatch(printed)
		if found == nil {
			return timing{}, fmt.Errorf("loadgen reported no time: %q", printed)
		}
		elapsed, err := time.ParseDuration(found[1] + "ms")
		return timing{elapsed: elapsed}, err
	})
}

// awaitChild finds this process's child of that name, unless it is done first.
func awaitChild(name string, done <-chan struct{}) []int {
	for {
		all, err := procfs.AllProcs()
		if err != nil {
			return nil
		}
		for _, proc := range all {
			if stat, err := proc.Stat(); err == nil && stat.PPID == os.Getpid() && stat.Comm == name {
				return []int{proc.PID}
			}
		}
		select {
		case <-done:
			return nil
		case <-time.After(5 * time.Millisecond):
		}
	}
}
