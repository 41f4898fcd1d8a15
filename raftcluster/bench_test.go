package raftcluster

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func quietCluster(b *testing.B, size int) cluster {
	c := plan(b, size)
	for _, m := range c {
		m.config.Logger = slog.New(slog.DiscardHandler)
	}
	return c.start()
}

// processorTime covers all nodes, since they share the process.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// rows compress about as well as real ones.
func rows(size int) []byte {
	random, data := rand.New(rand.NewPCG(1, 1)), []byte("name ")
	for len(data) < size {
		data = fmt.Appendf(data, "%x|customer-%d|some status text that repeats|%x|", random.Uint64(), random.IntN(1000), random.Uint32())
	}
	return data[:size]
}

func BenchmarkPropose(b *testing.B) {
	for _, nodes := range []int{1, 3} {
		for _, size := range []int{200, 30 << 10, 100 << 10, 500 << 10, 4 << 20} {
			b.Run(fmt.Sprintf("nodes=%d/bytes=%d", nodes, size), func(b *testing.B) {
				owner, command := quietCluster(b, nodes).primary(), rows(size)
				b.SetBytes(int64(size))
				b.ReportAllocs()
				before := processorTime()
				for b.Loop() {
					_, err := owner.Call(b.Context(), 0, command)
					must(b, err)
				}
				b.ReportMetric(float64((processorTime()-before).Microseconds())/float64(b.N), "cpu-µs/op")
			})
		}
	}
}

func BenchmarkForward(b *testing.B) {
	c := quietCluster(b, 2)
	caller, request := c.without(c.primary())[0], []byte("refuse")
	b.ReportAllocs()
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_, _ = caller.Call(b.Context(), 0, request)
		}
	})
}

func BenchmarkIdle(b *testing.B) {
	quietCluster(b, 3)
	before := processorTime()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*float64(processorTime()-before)/float64(b.Elapsed())/3, "%core/node")
}

func reportStalls(b *testing.B, stalls []time.Duration) {
	slices.Sort(stalls)
	b.ReportMetric(float64(stalls[len(stalls)/2].Milliseconds()), "median-stall-ms")
	b.ReportMetric(float64(stalls[len(stalls)-1].Milliseconds()), "longest-stall-ms")
}

// longestWait writes to the primary's partition without a break while act runs.
func longestWait(b *testing.B, through *member, act func()) (longest time.Duration) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		act()
	}()
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		began := time.Now()
		_, err := through.Call(patient(b), 0, []byte("name payload"))
		must(b, err)
		longest = max(longest, time.Since(began))
	}
	return longest
}

func BenchmarkTransfer(b *testing.B) {
	c, stalls := quietCluster(b, 3), []time.Duration{}
	for b.Loop() {
		stalls = append(stalls, longestWait(b, c[0], func() {
			if err := c[1].Transfer(patient(b), api.Transfer{Role: api.RolePrimary}); err != nil {
				b.Error(err)
			}
		}))
	}
	reportStalls(b, stalls)
}

func BenchmarkFailover(b *testing.B) {
	c, stalls := quietCluster(b, 3), []time.Duration{}
	for b.Loop() {
		old := c.primary()
		stalls = append(stalls, longestWait(b, c.without(old)[0], old.kill))
		cluster{old}.start()
	}
	reportStalls(b, stalls)
}

// Raft's own backoff would reach ten seconds in this long an absence.
func BenchmarkCatchUpAfterTwelveSeconds(b *testing.B) {
	c, w := quietCluster(b, 3), newWriter(b)
	for b.Loop() {
		b.StopTimer()
		owner := c.primary()
		away := c.without(owner)[0]
		must(b, away.Close(patient(b)))
		w.during(owner, func() { time.Sleep(12 * time.Second) })
		b.StartTimer()
		cluster{away}.start()
	}
}

func BenchmarkElectionsWithBusyCores(b *testing.B) {
	c, command := quietCluster(b, 3), rows(100<<10)
	elections := func() (count int64) {
		for _, m := range c {
			count += m.elections.Load()
		}
		return count
	}
	var spinning sync.WaitGroup
	b.Cleanup(spinning.Wait)
	for range 8 {
		spinning.Go(func() {
			for b.Context().Err() == nil {
				noise(1 << 20)
			}
		})
	}
	before := elections()
	for i := 0; b.Loop(); i++ {
		_, err := c[i%3].Call(b.Context(), i%4, command)
		must(b, err)
	}
	b.ReportMetric(float64(elections()-before), "elections")
}
