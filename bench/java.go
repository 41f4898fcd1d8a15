package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// javaWriter is the Java client or NiFi.
type javaWriter struct {
	peer, mode                string
	batch, threads, flowFiles int
}

func (javaWriter) project() string { return "peers" }

func (w javaWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	// A fixed heap spares the JVM from growing it during a run.
	machine, err := r.jvmOf(t, []string{"-Xms1g", "-Xmx1g", fmt.Sprint("-Dpeers.random=", t.random)},
		w.peer, strings.Join(r.kuduMasters, ","), t.table.Name(), w.mode, strconv.Itoa(w.batch), strconv.Itoa(w.threads), strconv.Itoa(w.flowFiles))
	if err != nil {
		return sample{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = machine.process.Kill() })()
	rows := t.rows
	if t.family == familyScan {
		if err := fill(ctx, r, t); err != nil {
			return sample{}, err
		}
		rows *= scanPasses
	}
	if _, err := machine.ask(fmt.Sprint("prepare ", t.rows)); err != nil {
		return sample{}, err
	}
	r.quiesce()
	return r.meter(rows, subjects{client: []int{machine.process.PID()}}, func() (timing, error) {
		durations, err := machine.ask("run")
		if err != nil {
			return timing{}, err
		}
		return timing{elapsed: durations[0], latencies: durations[1:]}, nil
	})
}
