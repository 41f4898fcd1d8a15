package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// State is what the gauges show at a scrape.
type State struct {
	Ready    bool
	Primary  bool
	Owned    int
	Disk     api.Disk
	Requests stream.Budget
	Streams  map[string]stream.Stats // summed over the partitions owned here
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// gauges describes nothing in advance, since its series come and go with streams.
type gauges func(chan<- prometheus.Metric)

func (gauges) Describe(chan<- *prometheus.Desc)       {}
func (g gauges) Collect(out chan<- prometheus.Metric) { g(out) }

type setGauge func(name, help string, labels prometheus.Labels, value float64)

// Watch has every scrape read the gauges from state.
func (m *Metrics) Watch(state func() State) {
	m.registry.MustRegister(gauges(func(out chan<- prometheus.Metric) {
		gauge := func(name, help string, labels prometheus.Labels, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
		}
		now := m.readAndPrune(state)
		gauge("gateway_ready", "1 while the node has a quorum and has caught up.", nil, oneIf(now.Ready))
		gauge("gateway_primary", "1 on the primary.", nil, oneIf(now.Primary))
		gauge("gateway_partitions_owned", "Partitions that this node owns.", nil, float64(now.Owned))
		gauge("gateway_disk_used_bytes", "What the data directory takes.", nil, float64(now.Disk.UsedBytes))
		gauge("gateway_disk_limit_bytes", "--max-disk.", nil, float64(now.Disk.LimitBytes))
		gauge("gateway_disk_free_bytes", "What is free on the data directory's volume.", nil, float64(now.Disk.FreeBytes))
		gauge("gateway_disk_low", "1 while records are refused for lack of disk.", nil, oneIf(now.Disk.State != api.DiskOK))
		gauge("gateway_request_memory_used_bytes", "Memory that requests under way have claimed.", nil, float64(now.Requests.UsedBytes))
		gauge("gateway_request_memory_limit_bytes", "Their part of --max-memory.", nil, float64(now.Requests.LimitBytes))
		if streams := m.judged.Load(); streams != nil && now.Primary {
			healthGauges((*streams)(), gauge)
		}
		budgetGauges(now.Streams, gauge)
		queueGauges(now.Streams, gauge)
	}))
}

// budgetGauges gives only the fullest of a stream's many tables, since each would take ten series.
func budgetGauges(streams map[string]stream.Stats, gauge setGauge) {
	sums := map[string]*stream.Stats{}
	for name, load := range streams {
		parent, _ := catalog.SplitName(name)
		sums[parent] = cmp.Or(sums[parent], new(stream.Stats))
		sums[parent].Add(load)
	}
	for name, sum := range sums {
		for kind, budget := range sum.Budgets.ByName() {
			labels := prometheus.Labels{"stream": name, "budget": kind}
			gauge("gateway_budget_used_bytes", "What a stream holds of a budget, on its fullest partition here.", labels, float64(budget.UsedBytes))
			gauge("gateway_budget_limit_bytes", "Where that budget refuses records.", labels, float64(budget.LimitBytes))
		}
	}
}

func queueGauges(streams map[string]stream.Stats, gauge setGauge) {
	for name, load := range streams {
		labels := labelsOf(name)
		gauge("gateway_queue_bytes", "Rows and dead letters not yet in Kudu.", labels, float64(load.QueuedBytes))
		gauge("gateway_spilled_bytes", "The part of the queue that is on disk.", labels, float64(load.SpilledBytes))
		gauge("gateway_queued_records", "Records whose turn has come.", labels, float64(load.Totals.Queued))
		gauge("gateway_waiting_records", "Records that wait for their turn.", labels, float64(load.Totals.Waiting))
		gauge("gateway_waiting_bytes", "Size of the records that wait for their turn.", labels, float64(load.WaitingBytes))
		gauge("gateway_oldest_record_age_seconds", "Age of the oldest queued record.", labels, load.OldestSeconds)
		gauge("gateway_queued_dead_letters", "Dead letters not yet in their table.", labels, float64(load.DeadLettersQueued))
		gauge("gateway_stream_stalled", "1 while a partition cannot write.", labels, oneIf(load.Stall != ""))
	}
}

// labelsOf names a stream or, for one of its many tables, both. A sum by stream then counts everything once.
func labelsOf(name string) prometheus.Labels {
	if parent, table := catalog.SplitName(name); table != "" {
		return prometheus.Labels{"stream": parent, "table": table}
	}
	return prometheus.Labels{"stream": name}
}

// readAndPrune drops the series of streams that were deleted while this node owned
// no partition, and so was not told. It lists them first, to spare one made meanwhile.
func (m *Metrics) readAndPrune(state func() State) State {
	var counted []string
	for name := range m.streams.Range {
		counted = append(counted, name.(string))
	}
	now := state()
	for _, name := range counted {
		if _, exists := now.Streams[name]; !exists && now.Owned > 0 {
			m.Forget(name)
		}
	}
	return now
}
