// Package order tests routing, ordering, sequences and gates through the real binary and real Kudu.
package order

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

const (
	partitions = 4
	// patientSync keeps a slow machine from turning a 200 into a 202.
	patientSync = `"flush": {"max_wait": "1m"}`
	background  = `"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "interval": "10ms"}`
	counted     = `"sequence": {"column": "seq", "group": "${g}"}`
)

var (
	groupKey    = kudu.Column{Name: "g", Type: kudu.String, Key: true}
	orderKey    = kudu.Column{Name: "n", Type: kudu.Int64, Key: true}
	arrivalKey  = kudu.Column{Name: kudu.AutoIncrementName, Type: kudu.Int64, Key: true, AutoIncrement: true}
	orderColumn = kudu.Column{Name: "n", Type: kudu.Int64, Nullable: true}
	seqColumn   = kudu.Column{Name: "seq", Type: kudu.Int64, Nullable: true}

	// logTable has one tablet and never refuses a repeat, so its counter shows what Kudu applied, and in which order.
	logTable = kudu.TableSpec{Columns: []kudu.Column{groupKey, arrivalKey, orderColumn, seqColumn}}
	// uniqueTable refuses a repeat.
	uniqueTable = kudu.TableSpec{Columns: []kudu.Column{groupKey, orderKey, seqColumn}}
)

// site is a gateway and its Kudu.
type site struct {
	gateway *client.Client
	servers *kudutest.Cluster
}

func shared(t *testing.T) site {
	t.Parallel()
	return site{gatewaytest.Shared(t).Client(), kudutest.Shared(t)}
}

// fixture is a stream, and a table of the same name.
type fixture struct {
	site
	t       *testing.T
	name    string
	kudu    *kudu.Client // goes round any proxy
	earlier int          // rows leaves out this many first ones
}

func (s site) table(t *testing.T, spec kudu.TableSpec) *fixture {
	t.Helper()
	f := &fixture{site: s, t: t, name: kudutest.TableName(t)}
	f.kudu = must(kudu.NewClient(kudu.Config{Masters: strings.Split(s.servers.DirectMasters(), ",")}))(t)
	t.Cleanup(func() { _ = f.kudu.Close() })
	spec.Name, spec.Replicas = f.name, 1
	err := f.kudu.CreateTable(t.Context(), spec)
	if spec.Columns[1].AutoIncrement && !kudutest.Supported(t, s.servers, "1.17.0", "auto", err) {
		t.Skip("only an auto-incrementing column shows order, and this Kudu has refused one")
	} else if err != nil {
		t.Fatal(err)
	}
	return f
}

func (s site) streamOn(t *testing.T, spec kudu.TableSpec, settings ...string) *fixture {
	t.Helper()
	f := s.table(t, spec)
	must(f.put(settings...))(t)
	return f
}

func (s site) stream(t *testing.T, settings ...string) *fixture {
	t.Helper()
	return s.streamOn(t, logTable, settings...)
}

// put lets later settings override earlier ones.
func (f *fixture) put(settings ...string) (api.Stream, error) {
	members := append([]string{fmt.Sprintf(`"table": %q`, f.name), patientSync}, settings...)
	return f.gateway.PutStream(f.t.Context(), f.name, []byte("{"+strings.Join(members, ", ")+"}"))
}

// ordered is an enforce_order on the fields g and n, from 1.
func ordered(more ...string) string {
	return `"enforce_order": {` + strings.Join(append([]string{`"group": "${g}", "order": "n", "initial": 1`}, more...), ", ") + "}"
}

var shorthand = regexp.MustCompile(`\b([A-Z]+)(\d+)\b`)

// records spells out each A3 as the record of group A with n = 3, and leaves JSON as it is.
func records(text string) client.Batch {
	body := shorthand.ReplaceAllString(text, `{"g": "$1", "n": $2}`)
	return client.Batch{ContentType: "application/x-ndjson", Body: []byte(strings.ReplaceAll(body, "} {", "}\n{"))}
}

func withAttributes(text string, pairs ...string) client.Batch {
	batch := records(text)
	batch.Attributes = map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		batch.Attributes[pair[0]] = pair[1]
	}
	return batch
}

func (f *fixture) post(batch client.Batch, status int) client.Answer {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), gatewaytest.Patience)
	defer cancel()
	answer := must(f.gateway.Send(ctx, f.name, batch))(f.t)
	if answer.Status != status {
		f.t.Fatalf("sending %.200s: got %+v, want status %d", batch.Body, answer, status)
	}
	return answer
}

func (f *fixture) write(text string) client.Answer {
	f.t.Helper()
	return f.post(records(text), http.StatusOK)
}

func (f *fixture) leave(text string) client.Answer {
	f.t.Helper()
	return f.post(records(text), http.StatusAccepted)
}

// fail sends records of which some become dead letters with these codes.
func (f *fixture) fail(text string, codes ...string) client.Answer {
	f.t.Helper()
	answer := f.post(records(text), http.StatusMultiStatus)
	equal(f.t, codesOf(answer.Receipt), codes)
	return answer
}

func codesOf(receipt api.Receipt) (codes []string) {
	for _, failure := range receipt.Errors {
		codes = append(codes, failure.Code)
	}
	return codes
}

func (f *fixture) final(answer client.Answer) api.Receipt {
	f.t.Helper()
	return must(f.gateway.Receipt(f.t.Context(), f.name, answer.Batch, client.ReceiptOptions{Wait: gatewaytest.Patience / 2}))(f.t)
}

func (f *fixture) status() api.StreamStatus {
	f.t.Helper()
	return must(f.gateway.Stream(f.t.Context(), f.name))(f.t).Status
}

func (f *fixture) groups(filter client.GroupFilter) api.Groups {
	f.t.Helper()
	return must(f.gateway.Groups(f.t.Context(), f.name, filter))(f.t)
}

func (f *fixture) deadLetters(count int) (letters []api.DeadLetter) {
	f.t.Helper()
	eventually(f.t, count, func() int {
		letters = must(f.gateway.DeadLetters(f.t.Context(), f.name, client.DeadLetterFilter{Limit: 1000}))(f.t).DeadLetters
		return len(letters)
	})
	return letters
}

type row struct {
	group               string
	order, seq, arrival int64
}

// rows returns the table in the order in which Kudu applied it, or else by key.
func (f *fixture) rows() (rows []row) {
	f.t.Helper()
	table := must(f.kudu.OpenTable(f.t.Context(), f.name))(f.t)
	err := table.Scan(f.t.Context(), kudu.ScanSpec{Ordered: true}, func(cells *kudu.RowBuilder) error {
		number := func(column string) int64 {
			if at, found := cells.Schema().Index(column); found && !cells.IsNull(at) {
				return cells.Int(at)
			}
			return 0
		}
		rows = append(rows, row{string(cells.Cell(0)), number("n"), number("seq"), number(kudu.AutoIncrementName)})
		return nil
	})
	if err != nil {
		f.t.Fatal(err)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.arrival, b.arrival) })
	return rows[f.earlier:]
}

// applied lists the rows as "A1 A2#7", where #7 is a sequence number. Groups come one after
// another, since no order holds between them.
func (f *fixture) applied() string {
	f.t.Helper()
	rows := f.rows()
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.group, b.group) })
	return spell(rows)
}

func spell(rows []row) string {
	var words []string
	for _, r := range rows {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s%d#%d", r.group, r.order, r.seq), "#0"))
	}
	return strings.Join(words, " ")
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if difference := gocmp.Diff(want, got); difference != "" {
		t.Fatalf("-want +got:\n%s", difference)
	}
}

func eventually[T comparable](t *testing.T, want T, read func() T) {
	t.Helper()
	gatewaytest.Eventually(t, func() error {
		if got := read(); got != want {
			return fmt.Errorf("got %+v, want %+v", got, want)
		}
		return nil
	})
}

func refused(t *testing.T, err error, status int, reason string) {
	t.Helper()
	if client.StatusOf(err) != status || !strings.Contains(err.Error(), reason) {
		t.Errorf("got status %d, %v; want %d and %q", client.StatusOf(err), err, status, reason)
	}
}
