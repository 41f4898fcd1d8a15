package main

import (
	"slices"
	"testing"
)

func TestTargetsAreRatiosWithinTheRun(t *testing.T) {
	got := judge([]result{
		{Name: "limit", Family: familyLimit, Median: sample{RowsPerSecond: 1200}},
		{Name: "loadgen", Family: familyNative, Median: sample{RowsPerSecond: 300}},
		{Name: "java-manual", Family: familyNative, Median: sample{RowsPerSecond: 400}},
		{Name: "sync", Family: familyGateway, Median: sample{RowsPerSecond: 600, DiskMiB: 10, Gateway: usage{PeakMiB: 128}}},
		{Name: "volume-10", Family: familyGateway, Median: sample{RowsPerSecond: 600, DiskMiB: 10, Gateway: usage{2, 160}}},
		{Name: "kafka", Family: familyGateway, Median: sample{RowsPerSecond: 450, Gateway: usage{PeakMiB: 100}, Client: usage{PeakMiB: 900}}},
		{Name: "kafka-flink", Family: familyEngine, Median: sample{RowsPerSecond: 200, Client: usage{PeakMiB: 200}}},
		{Name: "kafka-spark", Family: familyEngine, Median: sample{RowsPerSecond: 100, Client: usage{PeakMiB: 800}}},
	})
	// Without the base case's CPU, that target has no verdict; nor have those of cases that did not run.
	want := []verdict{
		{"sync", "rows/s", "java-manual, the fastest native client", "at least 1.5", 1.5, true},
		{"sync", "rows/s", "limit", "at least 0.67", 0.5, false},
		{"sync", "memory", "256 MiB", "at most 1", 0.5, true},
		{"kafka", "rows/s", "kafka-flink, the faster engine", "at least 2", 2.25, true},
		{"kafka", "memory", "kafka-flink, the faster engine", "at most 0.25", 0.5, false},
		{"kafka", "rows/s", "sync", "at least 0.8", 0.75, false},
		{"volume-10", "memory", "sync", "at most 1.1", 1.25, false},
		{"volume-10", "disk", "sync", "at most 1.1", 1, true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAFullRunJudgesEveryTarget(t *testing.T) {
	cases, err := chooseCases(options{only: ".*", rows: 1})
	if err != nil {
		t.Fatal(err)
	}
	var results []result
	for _, c := range cases {
		measured := sample{RowsPerSecond: 1, P50Millis: 1, DiskMiB: 1, Gateway: usage{1, 1}}
		results = append(results, result{Name: c.name, Family: c.family, Median: measured})
	}
	if judged := len(judge(results)); judged != len(targets()) {
		t.Errorf("%d of %d targets were judged, so one names no case", judged, len(targets()))
	}
}
