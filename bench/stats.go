package main

import (
	"slices"
	"time"
)

// usage is what one kind of process cost. CPU is summed over them; memory is the largest one's.
type usage struct {
	CPUMicrosPerRow float64 `json:"cpu_us_per_row"`
	PeakMiB         float64 `json:"peak_anonymous_mib"`
}

// sample is one run's figures. One that could not be measured is 0.
type sample struct {
	Seconds       float64 `json:"seconds"`
	RowsPerSecond float64 `json:"rows_per_second"`
	P50Millis     float64 `json:"p50_ms,omitzero"`
	P99Millis     float64 `json:"p99_ms,omitzero"`
	Client        usage   `json:"client,omitzero"`
	Gateway       usage   `json:"gateway,omitzero"`
	Kudu          usage   `json:"kudu,omitzero"`
	DiskMiB       float64 `json:"gateway_peak_disk_mib,omitzero"`
	Refusals      float64 `json:"refusals,omitzero"` // 503s, after which the request was sent again
}

func (s *sample) figures() []*float64 {
	return []*float64{
		&s.Seconds, &s.RowsPerSecond, &s.P50Millis, &s.P99Millis, &s.DiskMiB, &s.Refusals,
		&s.Client.CPUMicrosPerRow, &s.Gateway.CPUMicrosPerRow, &s.Kudu.CPUMicrosPerRow,
		&s.Client.PeakMiB, &s.Gateway.PeakMiB, &s.Kudu.PeakMiB,
	}
}

// result is a case's runs.
type result struct {
	Name   string   `json:"name"`
	About  string   `json:"about"`
	Family family   `json:"family"`
	Rows   int      `json:"rows"`
	Median sample   `json:"median"`
	Runs   []sample `json:"runs"`
}

// rateRange returns the rows a second of the slowest run and of the fastest.
func (r result) rateRange() (lowest, highest float64) {
	lowest = r.Median.RowsPerSecond
	for _, run := range r.Runs {
		lowest, highest = min(lowest, run.RowsPerSecond), max(highest, run.RowsPerSecond)
	}
	return lowest, highest
}

// medianSample takes the median of each figure on its own.
func medianSample(samples []sample) (typical sample) {
	for f, into := range typical.figures() {
		values := make([]float64, len(samples))
		for i := range samples {
			values[i] = *samples[i].figures()[f]
		}
		slices.Sort(values)
		*into = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return typical
}

// percentile goes by nearest rank, so it is always a latency that occurred.
func percentile(latencies []time.Duration, percent int) time.Duration {
	if len(latencies) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(latencies))[(len(latencies)*percent+99)/100-1]
}
