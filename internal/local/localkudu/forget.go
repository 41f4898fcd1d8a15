package localkudu

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// SegmentBytes is the size of a segment of a tablet's write-ahead log.
const SegmentBytes = 8 << 20

var tabletLine = regexp.MustCompile(`T ([0-9a-f]{32})`)

// CollectLogs has every replica of the tables delete the write-ahead log that it has now. A server that restarts then
// knows none of the requests in it. fill must write more than SegmentBytes, that do not compress, to each tablet.
func (c *Cluster) CollectLogs(ctx context.Context, fill func() error, tables ...string) error {
	var segments []string
	for _, table := range tables {
		listed, err := c.CLI(ctx, "table", "list", c.DirectMasters(), "--list_tablets", "--tables="+table)
		if err != nil {
			return err
		}
		for _, tablet := range tabletLine.FindAllStringSubmatch(listed, -1) {
			for _, server := range c.tabletServers {
				found, _ := filepath.Glob(filepath.Join(c.dir, server.name, "wals", tablet[1], "wal-*"))
				segments = append(segments, found...)
			}
		}
	}
	if len(segments) == 0 {
		return fmt.Errorf("the tables %q have no logs", tables)
	}
	if err := fill(); err != nil {
		return err
	}
	// A segment is needed until its rows are flushed, which by default takes minutes.
	if err := c.SetTabletServerFlag(ctx, "flush_threshold_mb", "0"); err != nil {
		return err
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	for slices.ContainsFunc(segments, exists) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for Kudu to collect its logs: %w", ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return c.SetTabletServerFlag(ctx, "flush_threshold_mb", "1024")
}

// SetTabletServerFlag changes a flag of the running tablet servers, until they restart.
func (c *Cluster) SetTabletServerFlag(ctx context.Context, flag, value string) error {
	for _, server := range c.tabletServers {
		if _, err := c.CLI(ctx, "tserver", "set_flag", server.DirectAddress(), flag, value, "--force"); err != nil {
			return err
		}
	}
	return nil
}
