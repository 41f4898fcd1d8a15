package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	trialTimeout  = 10 * time.Minute
	settleStep    = 100 * time.Millisecond
	settleTimeout = 5 * time.Second
	quietCores    = 0.15
)

// trial is one run of a case, into a table of its own.
type trial struct {
	benchCase
	table      *kudu.Table
	profileFor time.Duration // 0: no profiles
}

// measure runs the cases in rounds, so that a drift in the machine's speed reaches all alike.
// A case that fails is left out of the results, and the others go on.
func (r *rig) measure(ctx context.Context, cases []benchCase) (results []result, failures error) {
	samples, failed := make([][]sample, len(cases)), make([]bool, len(cases))
	attempt := func(i int, label string, t trial) (sample, bool) {
		if failed[i] || ctx.Err() != nil {
			return sample{}, false
		}
		s, err := r.runTrial(ctx, t)
		if err != nil {
			failed[i], failures = true, errors.Join(failures, fmt.Errorf("%s: %w", t.name, err))
			r.log.Printf("%-8s %-22s failed: %v", label, t.name, err)
			return s, false
		}
		r.log.Printf("%-8s %-22s %9s rows/s in %.1f s", label, t.name, figure(s.RowsPerSecond), s.Seconds)
		return s, true
	}
	for i, c := range cases {
		if writtenBy[jvmWriter](c) {
			c.rows = max(1, c.rows/2)
			for range r.warmups {
				attempt(i, "warm-up", trial{benchCase: c})
			}
		}
	}
	// A case is slower after some cases than after others, so each round has an order of its own.
	orders := rand.New(rand.NewPCG(1, 1))
	for round := range r.runs {
		for _, i := range orders.Perm(len(cases)) {
			if s, ok := attempt(i, fmt.Sprintf("run %d/%d", round+1, r.runs), trial{benchCase: cases[i]}); ok {
				samples[i] = append(samples[i], s)
			}
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for i, c := range cases {
		if failed[i] {
			continue
		}
		typical := medianSample(samples[i])
		results = append(results, result{Name: c.name, About: c.about, Family: c.family, Rows: c.rows, Median: typical, Runs: samples[i]})
		if r.profile != "" && c.isGateway() {
			attempt(i, "profile", trial{benchCase: c, profileFor: time.Duration(typical.Seconds * float64(time.Second))})
		}
	}
	return results, failures
}

func (r *rig) runTrial(ctx context.Context, t trial) (s sample, err error) {
	name := r.tablePrefix + strings.ReplaceAll(t.name, "-", "_")
	lasting := context.WithoutCancel(ctx) // an interruption must leave no table behind
	if err := r.client.CreateTable(lasting, tableSpec(name)); err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, r.client.DeleteTable(lasting, name)) }()
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	if t.table, err = r.client.OpenTable(ctx, name); err != nil {
		return s, err
	}
	// The scan also waits until every tablet has a leader.
	if err := checkCount(ctx, t.table, 0); err != nil {
		return s, err
	}
	if s, err = t.writer.write(ctx, r, t); err != nil {
		return s, err
	}
	if err := checkCount(ctx, t.table, t.rows); err != nil {
		return s, err
	}
	if writtenBy[loadgenWriter](t.benchCase) {
		return s, nil // it makes up its own values
	}
	return s, checkLastRow(ctx, t)
}

// settle waits until Kudu has done with the table that was dropped before.
func (r *rig) settle() {
	for deadline := time.Now().Add(settleTimeout); len(r.kuduPIDs) > 0 && time.Now().Before(deadline); {
		kudu := watch(r.kuduPIDs...)
		time.Sleep(settleStep)
		if kudu.sample(); kudu.cpuSeconds() < quietCores*settleStep.Seconds() {
			return
		}
	}
}
