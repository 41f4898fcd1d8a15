package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

const profilerStart = 100 * time.Millisecond

// startProfiles profiles each node during a trial that asks for it, and returns the wait for the files.
// A CPU profile's length is set beforehand, so it is made longer than the run; an idle node adds little to it.
func startProfiles(ctx context.Context, dir string, t trial, nodes []*localgateway.Node) (await func() error) {
	var group errgroup.Group
	if t.profileFor == 0 {
		return group.Wait
	}
	seconds := math.Ceil(1.3 * (t.profileFor + profilerStart).Seconds())
	for _, node := range nodes {
		prefix := filepath.Join(dir, t.name+"."+node.ID)
		group.Go(func() error {
			return download(ctx, fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", node.URL, seconds), prefix+".cpu.prof")
		})
		group.Go(func() error {
			time.Sleep(profilerStart + t.profileFor*2/3)
			return download(ctx, node.URL+"/debug/pprof/heap", prefix+".heap.prof")
		})
	}
	time.Sleep(profilerStart)
	return group.Wait
}

func download(ctx context.Context, url, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s: %.500s", url, response.Status, body)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, body, 0o644)
}
