package main

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. It only makes the collector wait longer.
// Without it, the small heap of a node that keeps up is collected many times a second.
// A higher GOGC would do the same, but would also multiply a long queue.
var ballast []byte //nolint:unused // being reachable is its use

// tuneCollector leaves alone what the environment sets.
func tuneCollector(maxMemory int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		// The rest is for what the runtime does not count.
		debug.SetMemoryLimit(maxMemory / 8 * 7)
	}
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, min(maxMemory/32, 24<<20))
	}
}
