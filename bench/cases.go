package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// A family is a kind of writer.
type family string

const (
	familyLimit   family = "limit"
	familyNative  family = "native client"
	familyRandom  family = "native client with random keys"
	familyLoader  family = "batch engine"
	familyNiFi    family = "NiFi"
	familyGateway family = "gateway"
	familyEngine  family = "stream engine"
	familyGo      family = "Go client"
	familyScan    family = "scan"
)

// A writer fills a trial's table, and measures only that, or else only a scan of it.
type writer interface {
	write(ctx context.Context, r *rig, t trial) (sample, error)
}

// benchCase is one line of the results.
type benchCase struct {
	name, about string
	family      family
	writer      writer
	volume      float64 // as a share of --rows, so that slow writers take about as long as fast ones
	shape
	rows int // set by chooseCases
}

func peerCases() []benchCase {
	limit := directWriter{rowsPerCall: 10_000, inFlight: 4}
	client := func(name, about string, volume float64, w javaWriter) benchCase {
		w.peer = "client"
		return benchCase{name: name, about: "Java client, " + about, family: familyNative, volume: volume, writer: w}
	}
	nifi := func(name, about string, volume float64, w javaWriter) benchCase {
		w.peer, w.mode = "nifi", stream.AutoFlushBackground
		return benchCase{name: name, about: "NiFi PutKudu, " + about, family: familyNiFi, volume: volume, writer: w}
	}
	return []benchCase{
		{name: "limit", about: "Rows encoded beforehand", family: familyLimit, volume: 1, writer: limit},
		{name: "limit-wide", about: "Rows of 1 KB encoded beforehand", family: familyLimit, volume: 0.1, shape: shape{wide: true}, writer: limit},
		{name: "direct-lone", about: "One row at a time, directly", family: familyLimit, volume: 0.001, writer: directWriter{rowsPerCall: 1, inFlight: 1}},
		{name: "loadgen", about: "C++ client (kudu perf loadgen)", family: familyNative, volume: 1, writer: loadgenWriter{}},
		client("java-manual", "MANUAL_FLUSH", 1, javaWriter{mode: stream.ManualFlush, batch: 10_000, threads: cores()}),
		client("java-background", "AUTO_FLUSH_BACKGROUND", 1, javaWriter{mode: stream.AutoFlushBackground, batch: 10_000, threads: cores()}),
		client("java-sync", "AUTO_FLUSH_SYNC", 0.002, javaWriter{mode: stream.AutoFlushSync, batch: 1, threads: 1}),
		client("java-sync-16", "AUTO_FLUSH_SYNC, 16 threads", 0.008, javaWriter{mode: stream.AutoFlushSync, batch: 1, threads: 16}),
		nifi("nifi-tuned", "tuned", 0.25, javaWriter{batch: 10_000, threads: cores(), flowFiles: 50}),
		nifi("nifi-default", "defaults", 0.05, javaWriter{batch: 100, threads: 1, flowFiles: 1}),
	}
}

// randomCases are some of the others, with random keys.
func randomCases() (cases []benchCase) {
	for _, c := range slices.Concat(peerCases(), gatewayCases()) {
		if slices.Contains([]string{"limit", "loadgen", "java-background", "sync"}, c.name) {
			if c.name, c.about, c.random = c.name+"-random", c.about+", random keys", true; c.family == familyNative {
				c.family = familyRandom
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// fileCases load one file.
func fileCases() (cases []benchCase) {
	for _, title := range [...]string{"Parquet", "CSV"} {
		name := strings.ToLower(title)
		cases = append(cases,
			benchCase{name: "load-" + name, about: "gateway load, " + title, family: familyGateway, volume: 1, writer: loadWriter{name}},
			benchCase{name: "spark-" + name, about: "Spark, " + title, family: familyLoader, volume: 1, writer: engineWriter{"spark", topicPartitions, name}})
	}
	return cases
}

// clientCases set package kudu beside the Java client, whose writers are among the peerCases.
func clientCases() []benchCase {
	java := func(peer string) javaWriter {
		return javaWriter{peer: peer, mode: stream.ManualFlush, threads: tablets}
	}
	return []benchCase{
		{name: "go-structs", about: "Go client, structs through a Writer", family: familyGo, volume: 1, writer: structWriter{}},
		{name: "go-scan", about: "Go client, scan into structs", family: familyScan, volume: 1, writer: structScanner{}},
		{name: "java-scan", about: "Java client, scan into records", family: familyScan, volume: 1, writer: java("scan")},
		{name: "java-scan-columnar", about: "Java client, the same from columnar pages", family: familyScan, volume: 1, writer: java("scan-columnar")},
	}
}

// kafkaCases drain one topic. Spark's sink has buffers of only 1,000 rows, so it gets more tasks than cores to fill the waits.
func kafkaCases() []benchCase {
	return []benchCase{
		{name: "kafka", about: "Gateway, from Kafka", family: familyGateway, volume: 1, writer: sourceWriter{}},
		{name: "kafka-flink", about: "Flink, from Kafka", family: familyEngine, volume: 1, writer: engineWriter{"flink", min(cores(), topicPartitions), ""}},
		{name: "kafka-spark", about: "Spark, from Kafka", family: familyEngine, volume: 1, writer: engineWriter{"spark", topicPartitions, ""}},
	}
}

// gatewayCases each change one thing in the base case, which is named sync.
func gatewayCases() []benchCase {
	vary := func(name, about string, volume float64, w gatewayWriter) benchCase {
		w.mode, w.format = cmp.Or(w.mode, stream.AutoFlushSync), cmp.Or(w.format, formatAvro)
		w.nodes, w.perRequest, w.connections = cmp.Or(w.nodes, 1), cmp.Or(w.perRequest, 1000), cmp.Or(w.connections, 128)
		return benchCase{name: name, about: about, family: familyGateway, volume: volume, writer: w}
	}
	wide := vary("wide", "Rows of 1 KB, 16 connections", 0.1, gatewayWriter{connections: 16})
	wide.wide = true
	numberedMany := vary("numbered-many", "Numbered, 500,000 counters", 1, gatewayWriter{sequence: `{"column": "c", "group": "${e}"}`})
	orderedMany := vary("ordered-many", "500,000 order groups", 1, gatewayWriter{enforceOrder: `{"order": "c", "group": "${e}"}`})
	numberedMany.groups, orderedMany.groups = 500_000, 500_000
	cases := []benchCase{
		vary("sync", "Gateway, AUTO_FLUSH_SYNC", 1, gatewayWriter{}),
		vary("background", "Gateway, AUTO_FLUSH_BACKGROUND", 1, gatewayWriter{mode: stream.AutoFlushBackground}),
		vary("manual", "Gateway, MANUAL_FLUSH", 1, gatewayWriter{mode: stream.ManualFlush}),
		vary("nodes-3", "Gateway, three nodes", 1, gatewayWriter{nodes: 3}),
		vary("connections-8", "Requests of 1,000, 8 connections", 0.25, gatewayWriter{connections: 8}),
		vary("connections-32", "Requests of 1,000, 32 connections", 0.5, gatewayWriter{connections: 32}),
		vary("lone", "One record at a time, no key", 0.0003, gatewayWriter{perRequest: 1, connections: 1, keyless: true}),
		vary("lone-keyed", "One record at a time", 0.0003, gatewayWriter{perRequest: 1, connections: 1}),
		vary("request-1", "Requests of 1, 64 connections, no key", 0.008, gatewayWriter{perRequest: 1, connections: 64, keyless: true}),
		vary("request-1-keyed", "Requests of 1, 64 connections", 0.005, gatewayWriter{perRequest: 1, connections: 64}),
		vary("request-100", "Requests of 100, 64 connections", 0.2, gatewayWriter{perRequest: 100, connections: 64}),
		vary("request-10000", "Requests of 10,000, 8 connections", 0.5, gatewayWriter{perRequest: 10_000, connections: 8}),
		vary("json", "JSON", 1, gatewayWriter{format: formatJSON}),
		vary("csv", "CSV", 1, gatewayWriter{format: formatCSV}),
		vary("numbered", "Numbered, one counter", 1, gatewayWriter{sequence: `{"column": "c"}`}),
		vary("numbered-groups", "Numbered, 100 counters", 1, gatewayWriter{sequence: `{"column": "c", "group": "${e}"}`}),
		vary("ordered", "Shuffled, one order group", 1, gatewayWriter{enforceOrder: `{"order": "id"}`}),
		vary("ordered-groups", "Shuffled, 100 order groups", 1, gatewayWriter{enforceOrder: `{"order": "c", "group": "${e}"}`}),
		numberedMany, orderedMany, wide,
		vary("volume-10", "Ten times the volume", 10, gatewayWriter{}),
	}
	for _, base := range slices.Clone(cases[:3]) {
		mode := base.writer.(gatewayWriter).mode
		for _, size := range []int{1000, 50_000} {
			cases = append(cases, vary(fmt.Sprintf("batch-%s-%dk", base.name, size/1000),
				mode+", batch_size "+humanize.Comma(int64(size)), 0.5, gatewayWriter{mode: mode, batchSize: size}))
		}
	}
	return cases
}

func chooseCases(o options) ([]benchCase, error) {
	pattern, err := regexp.Compile("^(?:" + o.only + ")$")
	if err != nil {
		return nil, fmt.Errorf("--only: %w", err)
	}
	var chosen []benchCase
	for _, c := range slices.Concat(peerCases(), clientCases(), gatewayCases(), randomCases(), fileCases(), kafkaCases()) {
		if pattern.MatchString(c.name) {
			c.rows = max(1, int(math.Round(c.volume*float64(o.rows))))
			chosen = append(chosen, c)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("--only %q matches the whole name of no case; --list shows them", o.only)
	}
	return chosen, nil
}

func writtenBy[W writer](c benchCase) bool {
	_, is := c.writer.(W)
	return is
}

func (c benchCase) isGateway() bool { return c.family == familyGateway }

func (c benchCase) readsKafka() bool { return writtenBy[sourceWriter](c) || c.family == familyEngine }
