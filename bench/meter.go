package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	sampleEvery = 50 * time.Millisecond // sampling takes CPU from what it measures
	diskEvery   = 4                     // samples
	mebibyte    = 1 << 20
)

// processes follows some processes through /proc. Where there is none, its figures stay 0.
type processes struct {
	procs             []procfs.Proc
	firstCPU, lastCPU []float64
	peakAnonymous     uint64 // of the largest one
}

func watch(pids ...int) *processes {
	p := &processes{}
	for _, pid := range pids {
		if proc, err := procfs.NewProc(pid); err == nil {
			p.procs, p.lastCPU = append(p.procs, proc), append(p.lastCPU, 0)
		}
	}
	p.sample()
	p.firstCPU = append(p.firstCPU, p.lastCPU...)
	return p
}

// sample keeps the last figures of a process that has ended.
func (p *processes) sample() {
	for i, proc := range p.procs {
		if stat, err := proc.Stat(); err == nil {
			p.lastCPU[i] = stat.CPUTime()
		}
		// What is resident and not shared is RssAnon, which costs far more to read.
		if pages, err := proc.Statm(); err == nil {
			p.peakAnonymous = max(p.peakAnonymous, (pages.Resident-pages.Shared)*uint64(os.Getpagesize()))
		}
	}
}

func (p *processes) cpuSeconds() (total float64) {
	for i := range p.procs {
		total += p.lastCPU[i] - p.firstCPU[i]
	}
	return total
}

func (p *processes) usage(rows int) usage {
	return usage{CPUMicrosPerRow: p.cpuSeconds() * 1e6 / float64(rows), PeakMiB: float64(p.peakAnonymous) / mebibyte}
}

// diskUsed counts blocks, not sizes, since a log may be sparse.
func diskUsed(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // a node removes files as it goes
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return bytes
}

// subjects are the processes that a trial measures beside Kudu's.
type subjects struct {
	client   []int
	gateways []int
	dataDirs []string
}

// timing is what a writer knows of its own work.
type timing struct {
	elapsed   time.Duration
	latencies []time.Duration // of each request, flush or call that the client waits for
	refusals  int
}

// quiesce goes before each timed part, so that it pays for nothing that came earlier.
func (r *rig) quiesce() {
	debug.FreeOSMemory()
	r.settle()
}

// meter watches the processes while work writes the rows.
func (r *rig) meter(rows int, of subjects, work func() (timing, error)) (sample, error) {
	client, gateways, kudu := watch(of.client...), watch(of.gateways...), watch(r.kuduPIDs...)
	var peakDisk int64
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticks := time.Tick(sampleEvery)
		for n, last := 0, false; !last; n++ {
			select {
			case <-stop:
				last = true
			case <-ticks:
			}
			client.sample()
			gateways.sample()
			kudu.sample()
			if last || n%diskEvery == 0 {
				for _, dir := range of.dataDirs {
					peakDisk = max(peakDisk, diskUsed(dir))
				}
			}
		}
	}()
	took, err := work()
	close(stop)
	<-stopped
	if err != nil {
		return sample{}, err
	}
	return sample{
		Seconds: took.elapsed.Seconds(), RowsPerSecond: float64(rows) / took.elapsed.Seconds(),
		P50Millis: percentile(took.latencies, 50).Seconds() * 1e3, P99Millis: percentile(took.latencies, 99).Seconds() * 1e3,
		Client: client.usage(rows), Gateway: gateways.usage(rows), Kudu: kudu.usage(rows),
		DiskMiB: float64(peakDisk) / mebibyte, Refusals: float64(took.refusals),
	}, nil
}
