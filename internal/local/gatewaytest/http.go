package gatewaytest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// Patience bounds every wait. It is far beyond need, so that a busy machine fails no test.
const Patience = 2 * time.Minute

// Request is sent exactly as it stands, and once.
type Request struct {
	Method, URL string
	Header      map[string]string
	Body        []byte
	Via         *http.Client // default: http.DefaultClient
}

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do fails the test only if no answer comes.
func Do(t testing.TB, given Request) Reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), given.Method, given.URL, bytes.NewReader(given.Body))
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range given.Header {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	if given.Via == nil {
		given.Via = http.DefaultClient
	}
	response, err := given.Via.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return Reply{response.StatusCode, response.Header, body}
}

// Parse decodes a reply that must have that status.
func Parse[T any](t testing.TB, reply Reply, status int) (value T) {
	t.Helper()
	if reply.Status != status {
		t.Fatalf("got status %d, want %d: %.2000s", reply.Status, status, reply.Body)
	}
	if err := json.Unmarshal(reply.Body, &value); err != nil {
		t.Fatalf("%v in: %.2000s", err, reply.Body)
	}
	return value
}

// NewStream makes a table and a stream of one new name, and returns the name. Settings
// are the members of the definition other than the table, such as `"operation": "upsert"`.
func NewStream(t testing.TB, gateway *client.Client, settings string, columns ...api.Column) string {
	t.Helper()
	name := kudutest.TableName(t)
	if _, err := gateway.CreateTable(t.Context(), api.Table{Name: name, Columns: columns}); err != nil {
		t.Fatalf("creating the table: %v", err)
	}
	definition := "{" + strings.TrimSuffix(`"table": "`+name+`",`+settings, ",") + "}"
	if _, err := gateway.PutStream(t.Context(), name, []byte(definition)); err != nil {
		t.Fatalf("putting the stream: %v", err)
	}
	return name
}

// Eventually waits until check returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", Patience, err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}
