package main

import (
	"cmp"
	"fmt"
)

const memoryCeilingMiB = 256

// These stand in a target where a case's name would.
const (
	fastestNative = "the fastest native client"
	fasterRandom  = "the faster with random keys"
	fasterEngine  = "the faster engine"
	memoryCeiling = "256 MiB"
)

// A quantity is the figure that a target compares.
type quantity struct {
	name          string
	of            func(sample) float64
	lowerIsBetter bool
}

var (
	rate    = quantity{"rows/s", func(s sample) float64 { return s.RowsPerSecond }, false}
	latency = quantity{"median latency", func(s sample) float64 { return s.P50Millis }, true}
	memory  = quantity{"memory", func(s sample) float64 { return cmp.Or(s.Gateway.PeakMiB, s.Client.PeakMiB) }, true}
	disk    = quantity{"disk", func(s sample) float64 { return s.DiskMiB }, true}
	cpu     = quantity{"CPU a row", func(s sample) float64 { return s.Gateway.CPUMicrosPerRow }, true}
)

// target bounds the ratio of one case's figure to another's.
type target struct {
	subject  string
	quantity quantity
	against  string
	bound    float64
}

func targets() (all []target) {
	for _, mode := range []string{"sync", "background", "manual"} {
		all = append(all,
			target{mode, rate, fastestNative, 1.5}, target{mode, rate, "nifi-tuned", 3},
			target{mode, rate, "limit", 2.0 / 3}, target{mode, memory, memoryCeiling, 1})
	}
	return append(all, []target{
		{"nodes-3", rate, fastestNative, 1}, {"nodes-3", memory, memoryCeiling, 1},
		{"sync", rate, "java-sync-16", 50}, {"lone", latency, "direct-lone", 10},
		{"request-1", rate, "java-sync-16", 3}, {"request-1-keyed", rate, "java-sync-16", 3},
		{"connections-8", rate, fastestNative, 1}, {"sync-random", rate, fasterRandom, 1.5},
		{"load-parquet", rate, "spark-parquet", 2}, {"load-csv", rate, "spark-csv", 2},
		{"numbered", rate, "sync", 0.85}, {"numbered-groups", rate, "sync", 0.8},
		{"ordered", rate, "sync", 0.85}, {"ordered-groups", rate, "sync", 0.8},
		{"go-structs", rate, "java-manual", 1}, {"go-structs", rate, "java-background", 1},
		{"go-scan", rate, "java-scan", 1}, {"go-scan", rate, "java-scan-columnar", 1},
		{"json", rate, "sync", 0.75}, {"csv", rate, "sync", 0.75},
		{"kafka", rate, fasterEngine, 2}, {"kafka", memory, fasterEngine, 0.25}, {"kafka", rate, "sync", 0.8},
		{"volume-10", memory, "sync", 1.1}, {"volume-10", disk, "sync", 1.1}, {"volume-10", cpu, "sync", 1.1},
	}...)
}

// verdict is a target as one run found it.
type verdict struct {
	Case     string  `json:"case"`
	Quantity string  `json:"quantity"`
	Against  string  `json:"against"`
	Target   string  `json:"target"`
	Ratio    float64 `json:"ratio"`
	Met      bool    `json:"met"`
}

// judge leaves out a target unless both its figures were measured.
func judge(results []result) []verdict {
	medians := map[string]sample{memoryCeiling: {Gateway: usage{PeakMiB: memoryCeilingMiB}}}
	fastest := map[family]string{}
	for _, r := range results {
		medians[r.Name] = r.Median
		if r.Median.RowsPerSecond > medians[fastest[r.Family]].RowsPerSecond {
			fastest[r.Family] = r.Name
		}
	}
	verdicts := []verdict{}
	for _, t := range targets() {
		against := t.against
		if among, chosen := map[string]family{fastestNative: familyNative, fasterRandom: familyRandom, fasterEngine: familyEngine}[against]; chosen {
			t.against, against = fastest[among], fastest[among]+", "+against
		}
		ours, theirs := t.quantity.of(medians[t.subject]), t.quantity.of(medians[t.against])
		if ours == 0 || theirs == 0 {
			continue
		}
		v := verdict{Case: t.subject, Quantity: t.quantity.name, Against: against, Ratio: ours / theirs}
		if t.quantity.lowerIsBetter {
			v.Target, v.Met = fmt.Sprintf("at most %.2g", t.bound), v.Ratio <= t.bound
		} else {
			v.Target, v.Met = fmt.Sprintf("at least %.2g", t.bound), v.Ratio >= t.bound
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}
