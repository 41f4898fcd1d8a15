// Package openapi_test holds the OpenAPI document that a node serves against real requests and replies.
package openapi_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

const adminToken, strangerToken, monitorToken = "admin-token-for-tests", "writer-of-another-stream", "monitor-token-for-tests"

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

// judge asks n1, and checks each exchange against the document.
type judge struct {
	cluster  *gatewaytest.Cluster
	document *openapi3.T
	router   routers.Router
	seen     map[string]bool // as "writeRecords 207"
}

func newJudge(t *testing.T) *judge {
	directory := t.TempDir()
	tokens := fmt.Sprintf("tokens: [{name: a, token: %s, roles: [admin]}, {name: s, token: %s, roles: [write], streams: [another]}, "+
		"{name: m, token: %s, roles: [monitor]}]", adminToken, strangerToken, monitorToken)
	if err := os.WriteFile(filepath.Join(directory, "tokens.yaml"), []byte(tokens), 0o600); err != nil {
		t.Fatal(err)
	}
	cluster := gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Nodes: 3, Client: client.Config{Token: adminToken},
		Flags: []string{"--tokens-file", filepath.Join(directory, "tokens.yaml"), "--source-root", directory, "--max-body", "64KiB"},
	})
	served := gatewaytest.Do(t, gatewaytest.Request{Method: http.MethodGet, URL: cluster.Node("n1").URL + "/openapi.yaml"})
	document, err := openapi3.NewLoader().LoadFromData(served.Body)
	if err != nil {
		t.Fatal(err)
	}
	router, err := legacy.NewRouter(document)
	if err != nil {
		t.Fatal(err)
	}
	return &judge{cluster: cluster, document: document, router: router, seen: map[string]bool{}}
}

// ask sends a line such as "GET /livez". Headers are given as "Name: value", and replace those of an admin's JSON request.
func (j *judge) ask(t *testing.T, status int, line, body string, headers ...string) gatewaytest.Reply {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	header := map[string]string{"Authorization": "Bearer " + adminToken, "Content-Type": "application/json"}
	for _, each := range headers {
		name, value, _ := strings.Cut(each, ": ")
		header[name] = value
	}
	sent := gatewaytest.Request{Method: method, URL: j.cluster.Node("n1").URL + path, Header: header, Body: []byte(body)}
	reply := gatewaytest.Do(t, sent)
	if reply.Status != status {
		t.Errorf("%s: got status %d, want %d: %.500s", line, reply.Status, status, reply.Body)
	}
	sent.URL = path
	if err := j.check(t, sent, reply); err != nil {
		t.Errorf("%s: %.600v", line, err)
	}
	return reply
}

// check wants the reply documented, and the request too if the node took it.
func (j *judge) check(t *testing.T, sent gatewaytest.Request, reply gatewaytest.Reply) error {
	request, err := http.NewRequestWithContext(t.Context(), sent.Method, sent.URL, bytes.NewReader(sent.Body))
	if err != nil {
		return err
	}
	for name, value := range sent.Header {
		request.Header.Set(name, value)
	}
	route, parameters, err := j.router.FindRoute(request)
	if err != nil {
		return err
	}
	j.seen[fmt.Sprint(route.Operation.OperationID, " ", reply.Status)] = true
	options := &openapi3filter.Options{IncludeResponseStatus: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	asked := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route, Options: options}
	if reply.Status < http.StatusBadRequest {
		if err := openapi3filter.ValidateRequest(t.Context(), asked); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: reply.Status, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(reply.Body)), Options: options,
	})
}
