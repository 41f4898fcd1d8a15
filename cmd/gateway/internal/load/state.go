package load

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs"
)

const stateVersion = 1

// The steps of a batch, and of the file, that a state file records.
const (
	stepBegun    = "begun"    // the first line
	stepSending  = "sending"  // on disk before the batch leaves
	stepRefused  = "refused"  // the gateway took none of it
	stepAccepted = "accepted" // durable in the gateway; it is never sent again
	stepFinal    = "final"    // every record has its verdict
	stepAllSent  = "all_sent"
)

// entry is one line of a state file.
type entry struct {
	Step string `json:"step"`

	Version      int    `json:"version,omitempty"`
	Load         string `json:"load,omitempty"` // random, and part of every batch's key
	File         string `json:"file,omitempty"`
	Cutter       int    `json:"cutter,omitempty"` // its codecs.CutterVersion; absent means 1
	BatchBytes   int    `json:"batch_bytes,omitempty"`
	BatchRecords int    `json:"batch_records,omitempty"`

	Batch    int       `json:"batch"`
	Digest   string    `json:"digest,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Verdicts *Tally    `json:"verdicts,omitempty"`
}

// batchState is what earlier runs did with a batch.
type batchState struct {
	step, digest string
	firstSent    time.Time
	verdicts     *Tally // only while accepted and not final
}

// stateFile records one file's load: JSON lines, only ever appended.
// Without a file, as for a pipe or a dry run, it records nothing.
type stateFile struct {
	file  *os.File
	begun entry

	// What earlier runs recorded.
	batches map[int]batchState
	settled Tally
	allSent bool
}

func openStateFile(path string, maxFailures int) (*stateFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f := &stateFile{file: file, batches: map[int]batchState{}}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.New("another `gateway load` is sending this file to this stream")
	}
	if err == nil {
		err = syncDirectory(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f.settled.limit = maxFailures
	return f, nil
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// replay reads what earlier runs recorded. It drops a last line that a crash left unfinished.
func (f *stateFile) replay() error {
	var intact int64
	for lines := bufio.NewReader(f.file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return f.file.Truncate(intact)
		}
		if err != nil {
			return err
		}
		var e entry
		if json.Unmarshal(line, &e) != nil || (intact == 0) != (e.Step == stepBegun) || e.Step == stepFinal && e.Verdicts == nil {
			return fmt.Errorf("the state file %s is damaged; --restart sends the whole file again", f.file.Name())
		}
		if e.Step == stepBegun && e.Version != stateVersion {
			return fmt.Errorf("the state file %s has version %d, and this program reads version %d", f.file.Name(), e.Version, stateVersion)
		}
		f.apply(e)
		intact += int64(len(line))
	}
}

func (f *stateFile) apply(e entry) {
	state := f.batches[e.Batch]
	state.step, state.verdicts = e.Step, nil
	switch e.Step {
	case stepBegun:
		f.begun = e
	case stepAllSent:
		f.allSent = true
	case stepRefused:
		delete(f.batches, e.Batch)
	case stepSending:
		f.batches[e.Batch] = batchState{step: e.Step, digest: e.Digest, firstSent: e.Time}
	case stepAccepted:
		state.verdicts = e.Verdicts
		f.batches[e.Batch] = state
	case stepFinal:
		f.settled.add(*e.Verdicts)
		f.batches[e.Batch] = state
	}
}

// begin forgets any earlier load, and starts one with keys of its own.
func (f *stateFile) begin(path string, options *Options) error {
	*f = stateFile{file: f.file, settled: Tally{limit: options.MaxFailures}, begun: entry{
		Step: stepBegun, Version: stateVersion, Load: rand.Text(), File: path,
		Cutter: codecs.CutterVersion, BatchBytes: options.BatchBytes, BatchRecords: options.BatchRecords,
	}}
	if f.file != nil {
		if err := f.file.Truncate(0); err != nil {
			return err
		}
	}
	return f.record(f.begun)
}

// record is safe for concurrent use: each line is one write to a file opened for appending.
func (f *stateFile) record(e entry) error {
	if f.file == nil {
		return nil
	}
	if err := json.NewEncoder(f.file).Encode(e); err != nil {
		return err
	}
	return f.file.Sync()
}

func (f *stateFile) close() {
	if f.file != nil {
		_ = f.file.Close() // every line has been synced
	}
}
