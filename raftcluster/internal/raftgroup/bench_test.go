package raftgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func processorTime(b *testing.B, work func() error) time.Duration {
	var before, after syscall.Rusage
	if err := errors.Join(syscall.Getrusage(syscall.RUSAGE_SELF, &before), work(), syscall.Getrusage(syscall.RUSAGE_SELF, &after)); err != nil {
		b.Fatal(err)
	}
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}

// BenchmarkStoreEntry compares the log, truncation included, with the least that any store could
// do: one write and one sync of a plain file. Bolt needs two syncs.
func BenchmarkStoreEntry(b *testing.B) {
	const logBytes = 8 << 20
	for _, size := range []int{200, 30 << 10, 100 << 10, 500 << 10} {
		b.Run(fmt.Sprintf("bytes=%d", size), func(b *testing.B) {
			s, data, kept := testStore(b, func(err error) { b.Error(err) }), mixed(size), uint64(logBytes/size)
			plain, err := os.Create(filepath.Join(b.TempDir(), "plain"))
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = plain.Close() }()
			var logged, least time.Duration
			b.ReportAllocs()
			for index := uint64(1); b.Loop(); index++ {
				logged += processorTime(b, func() error {
					if index%kept == 0 {
						_ = s.DeleteRange(0, index-kept/4) // a failure fails the next write too
					}
					return s.StoreLog(&raft.Log{Index: index, Term: 1, Data: data})
				})
				least += processorTime(b, func() error {
					_, err := plain.WriteAt(data, int64(index%kept)*int64(size))
					return errors.Join(err, plain.Sync())
				})
			}
			b.ReportMetric(float64(logged.Microseconds())/float64(b.N), "cpu-µs/op")
			b.ReportMetric(float64(logged)/float64(least), "x-plain-file")
		})
	}
}
