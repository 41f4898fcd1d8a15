// Package metrics defines a node's Prometheus metrics. Labels take only the
// names of streams that exist, of their tables and topics, and words from fixed lists, so they are bounded.
package metrics

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/health"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Metrics belongs to one node.
type Metrics struct {
	// Recent has the verdicts of the last minute, which a counter cannot tell.
	Recent health.Verdicts

	registry     *prometheus.Registry
	records      *prometheus.CounterVec
	tableRecords *prometheus.CounterVec // the same, for streams of many tables
	requests     *prometheus.HistogramVec
	flushes      *prometheus.HistogramVec
	elections    *prometheus.CounterVec
	kuduRetries  *prometheus.CounterVec
	streams      sync.Map // the names that have series
	judged       atomic.Pointer[func() []api.Stream]
}

// New registers the counters and histograms.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		options := prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 15)}
		return promauto.With(registry).NewHistogramVec(options, labels)
	}
	const recordsHelp = "Records that got their verdict on partitions owned here."
	tableRecords := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "gateway_records_total", Help: recordsHelp}, []string{"stream", "table", "outcome"})
	registry.MustRegister(gauges(tableRecords.Collect)) // undescribed, or its further label would be refused
	return &Metrics{
		tableRecords: tableRecords,
		registry:     registry,
		records:      counter("gateway_records_total", recordsHelp, "stream", "outcome"),
		requests:     histogram("gateway_request_duration_seconds", "Time to answer a request.", "route", "status"),
		flushes:      histogram("gateway_flush_duration_seconds", "Time to write a flush to Kudu, retries included.", "stream"),
		elections:    counter("gateway_elections_total", "Elections that this node won.", "group"),
		kuduRetries:  counter("gateway_kudu_retries_total", "Calls to Kudu that were tried again.", "reason"),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Verdicts counts what changed between two of a stream's totals.
func (m *Metrics) Verdicts(stream string, before, after verdict.Counts) {
	m.streams.LoadOrStore(stream, nil)
	m.Recent.Count(stream, max(0, after.Written-before.Written), max(0, after.Failed-before.Failed))
	parent, table := catalog.SplitName(stream)
	for _, outcome := range [...]struct {
		name  string
		count int
	}{
		{verdict.StatusWritten, after.Written - before.Written},
		{verdict.StatusFailed, after.Failed - before.Failed},
		{verdict.StatusSkipped, after.Skipped - before.Skipped},
		{verdict.StatusUnconfirmed, after.Unconfirmed - before.Unconfirmed},
	} {
		// Zeros too, so that a rate sees the first failure.
		if count := float64(max(0, outcome.count)); table == "" {
			m.records.WithLabelValues(stream, outcome.name).Add(count)
		} else {
			m.tableRecords.WithLabelValues(parent, table, outcome.name).Add(count)
		}
	}
}

// Request records an answer. route is the route's pattern, never the path.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// Flush records a finished flush. A stream's many tables share one histogram.
func (m *Metrics) Flush(stream string, took time.Duration) {
	stream, _ = catalog.SplitName(stream)
	m.streams.LoadOrStore(stream, nil)
	m.flushes.WithLabelValues(stream).Observe(took.Seconds())
}

// Election records that this node became a group's leader.
func (m *Metrics) Election(group string) { m.elections.WithLabelValues(group).Inc() }

// KuduRetry records a retry.
func (m *Metrics) KuduRetry(reason string) { m.kuduRetries.WithLabelValues(reason).Inc() }

// Forget drops the series of a deleted stream.
func (m *Metrics) Forget(stream string) {
	m.streams.Delete(stream)
	m.Recent.Forget(stream)
	m.records.DeletePartialMatch(prometheus.Labels{"stream": stream})
	if parent, table := catalog.SplitName(stream); table != "" {
		for _, outcome := range []string{verdict.StatusWritten, verdict.StatusFailed, verdict.StatusSkipped, verdict.StatusUnconfirmed} {
			m.tableRecords.DeleteLabelValues(parent, table, outcome)
		}
	}
	m.flushes.DeleteLabelValues(stream)
}
