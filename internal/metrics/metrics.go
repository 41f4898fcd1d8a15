// Package metrics defines a node's Prometheus metrics. Labels take only the
// names of streams that exist and words from fixed lists, so they are bounded.
package metrics

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Metrics belongs to one node.
type Metrics struct {
	registry    *prometheus.Registry
	records     *prometheus.CounterVec
	requests    *prometheus.HistogramVec
	flushes     *prometheus.HistogramVec
	elections   *prometheus.CounterVec
	kuduRetries *prometheus.CounterVec
	streams     sync.Map // the names that have series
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
	return &Metrics{
		registry:    registry,
		records:     counter("gateway_records_total", "Records that got their verdict on partitions owned here.", "stream", "outcome"),
		requests:    histogram("gateway_request_duration_seconds", "Time to answer a request.", "route", "status"),
		flushes:     histogram("gateway_flush_duration_seconds", "Time to write a flush to Kudu, retries included.", "stream"),
		elections:   counter("gateway_elections_total", "Elections that this node won.", "group"),
		kuduRetries: counter("gateway_kudu_retries_total", "Calls to Kudu that were tried again.", "reason"),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Verdicts counts what changed between two of a stream's totals.
func (m *Metrics) Verdicts(stream string, before, after verdict.Counts) {
	m.streams.LoadOrStore(stream, nil)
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
		m.records.WithLabelValues(stream, outcome.name).Add(float64(max(0, outcome.count)))
	}
}

// Request records an answer. route is the route's pattern, never the path.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// Flush records a finished flush.
func (m *Metrics) Flush(stream string, took time.Duration) {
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
	m.records.DeletePartialMatch(prometheus.Labels{"stream": stream})
	m.flushes.DeleteLabelValues(stream)
}
