// Package writing_test sends records through real gateway processes into real
// Kudu, and reads them back with Kudu's own tool.
package writing_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

const (
	manual     = `"flush": {"mode": "MANUAL_FLUSH"}`
	singleNode = `"routing": {"strategy": "single_node"}`
	// untilFinal keeps a slow machine from turning an answer into a 202.
	untilFinal = "wait=2m"
	avroType   = "application/avro"
	csvType    = "text/csv"
)

var (
	idColumn   = kudu.Column{Name: "id", Type: kudu.Int64, Key: true}
	nameColumn = kudu.Column{Name: "name", Type: kudu.String}
	ageColumn  = kudu.Column{Name: "age", Type: kudu.Int32, Nullable: true}
)

// site is a gateway node and the Kudu behind it.
type site struct {
	t     *testing.T
	node  *gatewaytest.Node
	kudu  *kudutest.Cluster
	admin *kudu.Client
}

// shared marks the test as parallel, and returns the node that tests must not disturb.
func shared(t *testing.T) site {
	t.Parallel()
	return newSite(t, gatewaytest.Shared(t), kudutest.Shared(t))
}

// private is shared with a node of the test's own.
func private(t *testing.T, flags ...string) site {
	t.Parallel()
	return startSite(t, gatewaytest.Options{Flags: flags})
}

func startSite(t *testing.T, options gatewaytest.Options) site {
	options.KuduMasters = kudutest.Shared(t).MasterAddresses()
	return newSite(t, gatewaytest.StartWith(t, options).Nodes()[0], kudutest.Shared(t))
}

// proxied is private with a Kudu of the test's own, behind proxies.
func proxied(t *testing.T, flags ...string) site {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, Proxied: true})
	return newSite(t, gatewaytest.Start(t, cluster, 1, flags...).Nodes()[0], cluster)
}

func newSite(t *testing.T, node *gatewaytest.Node, cluster *kudutest.Cluster) site {
	admin, err := kudu.NewClient(kudu.Config{Masters: cluster.MasterAddresses(), Timeout: gatewaytest.Patience})
	must(t, err)
	t.Cleanup(func() { _ = admin.Close() })
	return site{t, node, cluster, admin}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call sends a request; header is names and values in turn.
func (s site) call(method, path, body string, header ...string) answer {
	s.t.Helper()
	request := gatewaytest.Request{Method: method, URL: s.node.URL + path, Body: []byte(body), Header: map[string]string{}}
	for pair := range slices.Chunk(header, 2) {
		request.Header[pair[0]] = pair[1]
	}
	return answer{s.t, gatewaytest.Do(s.t, request)}
}

func (s site) restart() {
	s.t.Helper()
	must(s.t, s.node.Kill())
	must(s.t, s.node.Start(s.t.Context()))
	must(s.t, s.node.AwaitReady(s.t.Context()))
}

// target is a stream and its table, which have one name.
type target struct {
	site
	name, path string
}

// stream makes a stream on a new table of one tablet, by default of id, name and age.
func (s site) stream(settings string, columns ...kudu.Column) target {
	s.t.Helper()
	if columns == nil {
		columns = []kudu.Column{idColumn, nameColumn, ageColumn}
	}
	return s.streamOn(kudu.TableSpec{Name: kudutest.TableName(s.t), Columns: columns}, settings)
}

func (s site) streamOn(table kudu.TableSpec, settings string) target {
	s.t.Helper()
	must(s.t, s.admin.CreateTable(s.t.Context(), table))
	made := target{s, table.Name, "/v1/streams/" + table.Name}
	made.put(settings).is(http.StatusCreated)
	return made
}

func (s target) put(settings string) answer {
	s.t.Helper()
	return s.call(http.MethodPut, s.path, "{"+strings.TrimSuffix(`"table": "`+s.name+`",`+settings, ",")+"}")
}

func (s target) post(query, body string, header ...string) answer {
	s.t.Helper()
	return s.call(http.MethodPost, s.path+"/records?"+query, body, header...)
}

// write posts records and waits for their verdicts.
func (s target) write(body string, header ...string) answer {
	s.t.Helper()
	return s.post(untilFinal, body, header...)
}

func (s target) receipt(batch string) answer {
	s.t.Helper()
	return s.call(http.MethodGet, s.path+"/batches/"+batch+"?"+untilFinal, "")
}

func (s target) flush() answer {
	s.t.Helper()
	return s.call(http.MethodPost, s.path+"/flush?"+untilFinal, "")
}

func (s target) alter(changes ...kudu.Change) {
	s.t.Helper()
	must(s.t, s.admin.AlterTable(s.t.Context(), s.name, changes...))
}

func (s target) status() api.StreamStatus {
	s.t.Helper()
	return parse[api.Stream](s.call(http.MethodGet, s.path, ""), http.StatusOK).Status
}

func (s target) await(holds func(api.StreamStatus) bool) {
	s.t.Helper()
	gatewaytest.Eventually(s.t, func() error {
		if status := s.status(); len(status.Unreachable) > 0 || !holds(status) {
			return fmt.Errorf("the stream's status is %+v", status)
		}
		return nil
	})
}

// settle waits until every record is in the table or the dead-letter table.
func (s target) settle() {
	s.t.Helper()
	s.await(func(status api.StreamStatus) bool { return status.Unfinished() == 0 })
}

// holds checks all of the table's rows, in any order.
func (s target) holds(want ...string) {
	s.t.Helper()
	if got := kudutest.Scan(s.t, s.kudu, s.name); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("the table has %d rows, want %d:\n%.2000s\nwant:\n%.2000s", len(got), len(want), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// people returns JSON lines with the ids from first up to end.
func people(first, end int) string {
	var lines strings.Builder
	for id := first; id < end; id++ {
		fmt.Fprintf(&lines, `{"id": %d, "name": "p%d"}`+"\n", id, id)
	}
	return lines.String()
}

// peopleRows returns what people become.
func peopleRows(first, end int) (rows []string) {
	for id := first; id < end; id++ {
		rows = append(rows, person(id, fmt.Sprintf("p%d", id), "NULL"))
	}
	return rows
}

func person(id int, name, age string) string {
	return fmt.Sprintf(`(int64 id=%d, string name="%s", int32 age=%s)`, id, name, age)
}

// answer is a reply that can check itself.
type answer struct {
	t *testing.T
	gatewaytest.Reply
}

func parse[T any](a answer, status int) T {
	a.t.Helper()
	return gatewaytest.Parse[T](a.t, a.Reply, status)
}

func (a answer) is(status int) {
	a.t.Helper()
	if a.Status != status {
		a.t.Fatalf("got status %d, want %d: %.2000s", a.Status, status, a.Body)
	}
}

// counts checks a receipt's status and counts, of which Received is worked out, and
// its errors, each as "index code" or "index code column".
func (a answer) counts(status int, want verdict.Counts, errors ...string) api.Receipt {
	a.t.Helper()
	receipt := parse[api.Receipt](a, status)
	want.Received = want.Written + want.Failed + want.Skipped + want.Unconfirmed + want.Queued + want.Waiting
	if receipt.Counts != want || !slices.Equal(verdicts(receipt.Errors), errors) || !bytes.Contains(a.Body, []byte(`"errors":[`)) {
		a.t.Fatalf("got %.2000s\nwant %+v and %.100q", a.Body, want, errors)
	}
	return receipt
}

func (a answer) written(count int) api.Receipt {
	a.t.Helper()
	return a.counts(http.StatusOK, verdict.Counts{Written: count})
}

func (a answer) queued(count int) api.Receipt {
	a.t.Helper()
	return a.counts(http.StatusAccepted, verdict.Counts{Queued: count})
}

func (a answer) failed(written int, errors ...string) api.Receipt {
	a.t.Helper()
	return a.counts(http.StatusMultiStatus, verdict.Counts{Written: written, Failed: len(errors)}, errors...)
}

// refused checks that the whole request was refused, and that the cause is named.
func (a answer) refused(status int, cause string) api.Problem {
	a.t.Helper()
	problem := parse[api.Problem](a, status)
	if kind := a.Header.Get("Content-Type"); kind != "application/problem+json" || problem.Status != status || !strings.Contains(problem.Detail, cause) {
		a.t.Fatalf("got %s %.2000s, want a problem that says %q", kind, a.Body, cause)
	}
	return problem
}

func verdicts(errors []api.RecordError) (texts []string) {
	for _, e := range errors {
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Index, e.Code, e.Column)))
	}
	return texts
}

func asJSON(t *testing.T, text string) string {
	quoted, err := json.Marshal(text)
	must(t, err)
	return string(quoted)
}
