//go:build system

package security_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

func TestWritingToKerberizedKuduOutlastsItsTickets(t *testing.T) {
	const lifetime, skew, rounds = 5 * time.Second, 2 * time.Second, 3
	kudu := kudutest.Start(t, kudutest.Options{
		Fast: true, Kerberos: &localkudu.Kerberos{TokenLifetime: 4 * time.Second, ClockSkew: skew},
		TabletServerFlags: []string{"--tserver_enforce_access_control"},
	})
	keytab, err := kudu.KDC().AddPrincipal(t.Context(), "gateway", lifetime)
	must(t, err)
	gateway := gatewaytest.Start(t, kudu, 1, "--kudu-keytab", keytab, "--krb5-conf", kudu.KDC().ConfigPath()).Client()
	name := gatewaytest.NewStream(t, gateway, "", idColumn)

	for round := range rounds {
		if round > 0 {
			// Open connections outlive a ticket, so the server restarts once it is void.
			time.Sleep(lifetime + skew + time.Second)
			must(t, kudu.TabletServers()[0].Kill())
			must(t, kudu.TabletServers()[0].Start(t.Context()))
		}
		body := fmt.Appendf(nil, `[{"id": %d}, {"id": "no number"}]`, round)
		if answer, err := gateway.Send(t.Context(), name, client.Batch{Body: body, Wait: time.Minute}); err != nil || answer.Written != 1 {
			t.Fatalf("round %d: got %+v, %v", round, answer, err)
		}
	}
	gatewaytest.Eventually(t, func() error {
		if page, err := gateway.DeadLetters(t.Context(), name, client.DeadLetterFilter{}); err != nil || len(page.DeadLetters) != rounds {
			return fmt.Errorf("the dead letters are %+v, %v", page, err) //nolint:errorlint // err may be nil
		}
		return nil
	})
	described, err := kudu.CLI(t.Context(), "table", "describe", kudu.DirectMasters(), name)
	if rows := kudutest.Scan(t, kudu, name); len(rows) != rounds || !strings.Contains(described, "OWNER gateway") {
		t.Errorf("Kudu has %q in %s (%v)", rows, described, err)
	}
}

func TestAFailedLoginSaysWhyAtTheStartOrThroughTheDoctor(t *testing.T) {
	kudu := kudutest.Start(t, kudutest.Options{Fast: true, Kerberos: &localkudu.Kerberos{}, MasterFlags: []string{"--user_acl=gateway"}})
	loginAs := func(name string, more ...string) []string {
		keytab, err := kudu.KDC().AddPrincipal(t.Context(), name, 0)
		must(t, err)
		return append(more, "--kudu-keytab", keytab, "--krb5-conf", kudu.KDC().ConfigPath())
	}
	deleted := loginAs("deleted")
	must(t, kudu.KDC().Admin(t.Context(), "delprinc", "-force", "deleted"))
	for want, flags := range map[string][]string{
		"Kerberos":                  nil,
		"wrong principal":           deleted,
		"Not authorized":            loginAs("outsider"),
		"unknown service principal": loginAs("gateway", "--kudu-sasl-name", "other"),
	} {
		node := gatewaytest.Start(t, kudu, 1, append(flags, "--partitions", "1")...).Nodes()[0]
		gatewaytest.Eventually(t, func() error {
			findings, err := node.Client().Doctor(t.Context())
			if must(t, err); !slices.ContainsFunc(findings, func(f api.Finding) bool { return strings.Contains(f.Problem, want) }) {
				return fmt.Errorf("the doctor finds %+v, want %q", findings, want)
			}
			return nil
		})
		_, err := node.Client().CreateTable(t.Context(), api.Table{Name: kudutest.TableName(t), Columns: []api.Column{idColumn}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("making a table: got %v, want %q", err, want)
		}
		must(t, node.Kill())
	}

	flags := loginAs("present", "--kudu-principal", "absent")
	node := gatewaytest.New(t, gatewaytest.Options{KuduMasters: kudu.MasterAddresses(), Flags: flags}).Nodes()[0]
	if node.Start(t.Context()) == nil || !strings.Contains(node.Log(), "no keytab entry for") {
		t.Errorf("want a refusal to start, got:\n%s", node.Log())
	}
}
