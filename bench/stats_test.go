package main

import (
	"testing"
	"time"
)

func TestMedianTakesEachFigureOnItsOwn(t *testing.T) {
	samples := []sample{
		{RowsPerSecond: 900, Gateway: usage{PeakMiB: 20}},
		{RowsPerSecond: 100, Gateway: usage{PeakMiB: 10}},
		{RowsPerSecond: 200, Gateway: usage{PeakMiB: 90}},
		{RowsPerSecond: 300, Gateway: usage{PeakMiB: 40}},
	}
	for runs, want := range map[int]sample{
		1: samples[0],
		3: {RowsPerSecond: 200, Gateway: usage{PeakMiB: 20}},
		4: {RowsPerSecond: 250, Gateway: usage{PeakMiB: 30}},
	} {
		if got := medianSample(samples[:runs]); got != want {
			t.Errorf("the median of %d runs is %+v, want %+v", runs, got, want)
		}
	}
}

func TestMedianLeavesNoFigureOut(t *testing.T) {
	full := sample{1, 2, 3, 4, usage{5, 6}, usage{7, 8}, usage{9, 10}, 11, 12}
	if got := medianSample([]sample{full}); got != full {
		t.Errorf("got %+v, want %+v", got, full)
	}
}

func TestPercentileGoesByNearestRank(t *testing.T) {
	for _, c := range []struct {
		count, percent int
		want           time.Duration
	}{{0, 50, 0}, {1, 50, 1}, {1, 99, 1}, {3, 50, 2}, {4, 50, 2}, {10, 99, 10}, {100, 99, 99}, {101, 99, 100}} {
		var descending []time.Duration
		for i := c.count; i > 0; i-- {
			descending = append(descending, time.Duration(i))
		}
		if got := percentile(descending, c.percent); got != c.want {
			t.Errorf("p%d of 1 to %d is %d, want %d", c.percent, c.count, got, c.want)
		}
	}
}

func TestFigureKeepsThreeDigits(t *testing.T) {
	for value, want := range map[float64]string{
		0: "-", 0.333: "0.33", 9.999: "10.0", 12.34: "12.3", 99.99: "100", 255.6: "256", 2574: "2,570", 589_612: "590,000",
	} {
		if got := figure(value); got != want {
			t.Errorf("figure(%v) is %q, want %q", value, got, want)
		}
	}
}
