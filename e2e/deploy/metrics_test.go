package deploy_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// series are a scrape's values, by name and labels as they are printed.
type series map[string]float64

func scrape(t *testing.T, node *gatewaytest.Node) series {
	text, err := node.Client().Get(t.Context(), "/metrics")
	must(t, err)
	if problems, err := promlint.New(bytes.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Fatalf("the metrics break Prometheus's conventions: %v, %v", problems, err)
	}
	all := series{}
	for _, line := range regexp.MustCompile(`(?m)^(\w.*) (\S+)$`).FindAllStringSubmatch(string(text), -1) {
		all[line[1]], err = strconv.ParseFloat(line[2], 64)
		must(t, err)
	}
	return all
}

func (s series) having(text string) series {
	found := maps.Clone(s)
	maps.DeleteFunc(found, func(name string, _ float64) bool { return !strings.Contains(name, text) })
	return found
}

const positive = -1

// await waits for values. STREAM in a name stands for that label.
func await(t *testing.T, node *gatewaytest.Node, stream string, want series) {
	t.Helper()
	gatewaytest.Eventually(t, func() (err error) {
		got := scrape(t, node)
		for name, value := range want {
			name = strings.ReplaceAll(name, "STREAM", fmt.Sprintf("stream=%q", stream))
			if have, exists := got[name]; !exists || have != value && (value != positive || have <= 0) {
				err = errors.Join(err, fmt.Errorf("%s is %v (there: %t), want %v", name, have, exists, value))
			}
		}
		return err
	})
}

func TestMetricsFollowAStreamThroughAnOutage(t *testing.T) {
	kudu := kudutest.Start(t, kudutest.Options{Fast: true})
	node := gatewaytest.Start(t, kudu, 1, "--partitions", "2").Nodes()[0]
	name := gatewaytest.NewStream(t, node.Client(),
		`"enforce_order": {"order": "n", "on_skipped": "drop"}, "flush": {"mode": "AUTO_FLUSH_BACKGROUND"}`, idColumn)
	send := func(body string) {
		_, err := node.Client().SendOnce(t.Context(), name, client.Batch{Body: []byte(body)})
		must(t, err)
	}
	send(`[{"n": 0, "id": 1}, {"n": 1, "id": 2}, {"n": 2, "id": 3}, {"n": 3, "id": 3}, {"n": 4, "id": "x"}, {"n": 9, "id": 9}]`)
	send(`{"n": 0, "id": 1}`)
	await(t, node, name, series{
		`gateway_records_total{outcome="written",STREAM}`: 3, `gateway_records_total{outcome="failed",STREAM}`: 2,
		`gateway_records_total{outcome="skipped",STREAM}`: 1, `gateway_records_total{outcome="unconfirmed",STREAM}`: 0,
		`gateway_waiting_records{STREAM}`: 1, `gateway_waiting_bytes{STREAM}`: positive, `gateway_queued_dead_letters{STREAM}`: 0,
		`gateway_flush_duration_seconds_sum{STREAM}`: positive, `gateway_stream_stalled{STREAM}`: 0,
		`gateway_request_duration_seconds_count{route="PUT /v1/streams/:stream",status="201"}`: 1,
		`gateway_elections_total{group="control"}`:                                             positive, `gateway_elections_total{group="partition-1"}`: positive,
		`gateway_ready`: 1, `gateway_primary`: 1, `gateway_partitions_owned`: 2,
	})

	broker := kafkatest.Start(t, kafkatest.Options{})
	topic := kafkatest.Topic(t, broker, 1)
	reader := gatewaytest.NewStream(t, node.Client(), fmt.Sprintf(`"source": {"kafka": {"brokers": [%q], "topics": [%q]}}`, broker.Address(), topic), idColumn)
	await(t, node, reader, series{`gateway_kafka_lag_records{STREAM,topic="` + topic + `"}`: 0})

	must(t, kudu.TabletServers()[0].Kill())
	send(`[{"n": 5, "id": 5}, {"n": 6, "id": 6}]`)
	await(t, node, name, series{
		`gateway_queued_records{STREAM}`: 2, `gateway_queue_bytes{STREAM}`: positive, `gateway_oldest_record_age_seconds{STREAM}`: positive,
		`gateway_stream_stalled{STREAM}`: 1, `gateway_kudu_retries_total{reason="unreachable"}`: positive, `gateway_ready`: 1,
		`gateway_stream_finding{code="kudu_not_writing",severity="error",STREAM,table=""}`: 1,
	})
	checkMentions(t, scrape(t, node))
	must(t, kudu.TabletServers()[0].Start(t.Context()))
	await(t, node, name, series{
		`gateway_records_total{outcome="written",STREAM}`: 5, `gateway_queued_records{STREAM}`: 0, `gateway_queue_bytes{STREAM}`: 0,
		`gateway_oldest_record_age_seconds{STREAM}`: 0, `gateway_stream_stalled{STREAM}`: 0,
	})
}

// checkMentions holds the metrics, labels and routes that the files name against a real scrape.
func checkMentions(t *testing.T, scraped series) {
	selector := regexp.MustCompile(`\b((?:gateway|process)_\w+)(?:\{([^}]*)\})?`)
	matcher := regexp.MustCompile(`(\w+)=(~?)"([^"$]*)"`)
	for _, file := range []string{"deploy/alerts.yaml", "deploy/dashboard.json", "docs/reference.md"} {
		text := strings.NewReplacer(`\"`, `"`, "gateway_dead_letters", "", "kudu-gateway_", "").Replace(read(t, root, file))
		mentions := selector.FindAllStringSubmatch(text, -1)
		if len(mentions) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, mention := range mentions {
			patterns := []string{"^" + mention[1] + `(_count)?(\{|$)`}
			for _, label := range matcher.FindAllStringSubmatch(mention[2], -1) {
				if label[1] == "status" {
					label[3] = `\d+` // not every status has occurred
				}
				patterns = append(patterns, fmt.Sprintf(`^%s\{.*\b%s="%s"`, mention[1], label[1], label[3]))
			}
			for _, pattern := range patterns {
				if !scraped.matches(regexp.MustCompile(pattern)) {
					t.Errorf("%s names %s, but no series matches %s", file, mention[0], pattern)
				}
			}
		}
	}
	manual, family := read(t, root, "docs/reference.md"), regexp.MustCompile(`^(gateway_\w+?)(_bucket|_sum|_count)?(\{|$)`)
	for name := range scraped {
		if found := family.FindStringSubmatch(name); found != nil && !strings.Contains(manual, "`"+found[1]+"`") {
			t.Fatalf("docs/reference.md lacks %s", found[1])
		}
	}
}

func (s series) matches(pattern *regexp.Regexp) bool {
	for name := range s {
		if pattern.MatchString(name) {
			return true
		}
	}
	return false
}

func TestCallersCannotAddSeriesAndADeletedStreamTakesItsOwn(t *testing.T) {
	const mark = "made_up"
	node, name := gatewaytest.Shared(t), `a "b" \ <c>`
	gateway := node.Client()
	table, err := gateway.CreateTable(t.Context(), api.Table{Name: kudutest.TableName(t), Columns: []api.Column{idColumn}})
	must(t, err)
	_, err = gateway.PutStream(t.Context(), name, fmt.Appendf(nil, `{"table": %q}`, table.Name))
	must(t, err)
	_, err = gateway.Send(t.Context(), name, client.Batch{
		Body: []byte(`[{"id": 1}, {"id": 2, "` + mark + `": 1}]`), Key: mark, Attributes: map[string]string{mark: mark}, Wait: time.Minute,
	})
	must(t, err)
	for _, path := range []string{"/", "/v1/streams/", "/v1/streams/s/batches/", "/v1/tables/", "/debug/pprof/", "/console/", "/livez?"} {
		for _, method := range []string{http.MethodGet, http.MethodDelete, mark} {
			gatewaytest.Do(t, gatewaytest.Request{Method: method, URL: node.URL + path + mark})
		}
	}
	gatewaytest.Do(t, gatewaytest.Request{Method: http.MethodPost, URL: node.URL + "/v1/streams/" + mark + "/records", Body: []byte("{}")})
	await(t, node, name, series{`gateway_records_total{outcome="written",STREAM}`: 1, `gateway_records_total{outcome="failed",STREAM}`: 1})
	if found := scrape(t, node).having(mark); len(found) > 0 {
		t.Errorf("a caller's text became labels: %v", found)
	}

	must(t, gateway.DeleteStream(t.Context(), name, true))
	gatewaytest.Eventually(t, func() error {
		if left := scrape(t, node).having("<c>"); len(left) > 0 {
			return fmt.Errorf("the deleted stream left %v", left)
		}
		return nil
	})
}

func TestEachRecordIsCountedOnceAcrossATransfer(t *testing.T) {
	cluster := gatewaytest.Start(t, kudutest.Shared(t), 3, "--partitions", "1")
	gateway := cluster.Client()
	name := gatewaytest.NewStream(t, gateway, "", idColumn)
	for id, node := range cluster.Nodes() {
		must(t, gateway.Transfer(t.Context(), api.Transfer{Role: api.RolePrimary, To: node.ID}))
		await(t, node, name, series{`gateway_primary`: 1, `gateway_elections_total{group="partition-0"}`: positive})
		_, err := gateway.Send(t.Context(), name, client.Batch{Body: fmt.Appendf(nil, `{"id": %d}`, id), Wait: time.Minute})
		must(t, err)
	}
	gatewaytest.Eventually(t, func() error {
		var written float64
		for _, node := range cluster.Nodes() {
			written += scrape(t, node)[`gateway_records_total{outcome="written",stream="`+name+`"}`]
		}
		if written != 3 {
			return fmt.Errorf("the nodes count %v records, want 3", written)
		}
		return nil
	})
}
