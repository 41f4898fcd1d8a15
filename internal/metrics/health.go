package metrics

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// WatchHealth has a scrape of the primary show the health of the streams. That is the whole cluster's, as the doctor gives it.
func (m *Metrics) WatchHealth(streams func() []api.Stream) { m.judged.Store(&streams) }

func healthGauges(streams []api.Stream, gauge setGauge) {
	for _, s := range streams {
		health := s.Status.Health
		gauge("gateway_stream_state", "1 for the state that a stream is in. From the primary.", prometheus.Labels{"stream": s.Name, "state": health.State}, 1)
		if source := s.Status.Source; source != nil && source.IsKafka() {
			kafkaGauges(s.Name, source, gauge)
		}
		shown := map[api.Finding]bool{}
		for _, f := range health.Findings {
			if series := (api.Finding{Code: f.Code, Severity: f.Severity, Table: f.Table}); !shown[series] {
				shown[series] = true
				labels := prometheus.Labels{"stream": s.Name, "table": f.Table, "code": f.Code, "severity": f.Severity}
				gauge("gateway_stream_finding", "1 for each of the doctor's findings about a stream. From the primary.", labels, 1)
			}
		}
	}
}

func kafkaGauges(stream string, source *api.SourceStatus, gauge setGauge) {
	lags, stopped := map[string]int64{}, map[string]float64{}
	for _, partition := range source.Partitions {
		lags[partition.Topic] += partition.Lag
		stopped[partition.Topic] += oneIf(partition.State == api.KafkaStopped)
	}
	for topic, lag := range lags {
		labels := prometheus.Labels{"stream": stream, "topic": topic}
		gauge("gateway_kafka_stopped_partitions", "Partitions that are not read until an admin seeks. From the primary.", labels, stopped[topic])
		if source.Lag != nil {
			gauge("gateway_kafka_lag_records", "Kafka's records that are not accepted yet. From the primary.", labels, float64(lag))
		}
	}
}

// WatchRefusals has every scrape read how many writes this node has refused, by stream and status.
func (m *Metrics) WatchRefusals(refusals func() map[string]map[int]int64) {
	m.registry.MustRegister(gauges(func(out chan<- prometheus.Metric) {
		counter := func(name, help string, labels prometheus.Labels, value int64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.CounterValue, float64(value))
		}
		for stream, byStatus := range refusals() {
			for status, count := range foldStatuses(byStatus) {
				labels := prometheus.Labels{"stream": stream, "status": status}
				counter("gateway_refused_writes_total", "Writes that this node answered with an error. The stream is empty if it does not exist.", labels, count)
			}
		}
	}))
}

// foldStatuses gives zeros too, so that a rate sees the first refusal.
func foldStatuses(byStatus map[int]int64) map[string]int64 {
	folded := map[string]int64{"401": 0, "403": 0, "404": 0, "4xx": 0, "503": 0}
	for status, count := range byStatus {
		label := strconv.Itoa(status)
		if _, own := folded[label]; status >= http.StatusInternalServerError {
			label = "503"
		} else if !own {
			label = "4xx"
		}
		folded[label] += count
	}
	return folded
}
