package kafkaauth

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/renameio/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

// fixture is two fake brokers that want a password, and a client that is given the first.
// e2e/security has each mechanism against a real broker.
type fixture struct {
	t       *testing.T
	path    string
	brokers []string
	logins  [2]atomic.Int32 // by broker
	client  *kgo.Client
}

func newFixture(t *testing.T, password string) *fixture {
	cluster := kfake.MustCluster(kfake.NumBrokers(2), kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "right"))
	t.Cleanup(cluster.Close)
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "kafka.yaml"), brokers: cluster.ListenAddrs()}
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		f.logins[cluster.CurrentNode()].Add(1)
		return nil, nil, false
	})
	f.allow(password, f.brokers[0])
	credentials, err := Load(f.path, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	options, err := credentials.Options("prod", f.brokers[:1])
	if err != nil {
		t.Fatal(err)
	}
	if f.client, err = kgo.NewClient(append(options, kgo.RequestRetries(0))...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.client.Close)
	return f
}

func (f *fixture) write(entries string) {
	if err := renameio.WriteFile(f.path, []byte("credentials: ["+entries+"]"), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) allow(password string, brokers ...string) {
	f.write(fmt.Sprintf("{name: prod, brokers: [%s], tls: false, mechanism: PLAIN, user: gateway, password: %s}", strings.Join(brokers, ", "), password))
}

// ask calls one broker. The client learns of the second from the first.
func (f *fixture) ask(broker int) error {
	if _, err := f.client.SeedBrokers()[0].Request(f.t.Context(), kmsg.NewPtrApiVersionsRequest()); err != nil || broker == 0 {
		return err
	}
	_, err := f.client.Broker(broker).Request(f.t.Context(), kmsg.NewPtrApiVersionsRequest())
	return err
}

func (f *fixture) awaitRefusal(wanted func(error) bool) {
	gatewaytest.Eventually(f.t, func() error {
		if err := f.ask(0); err == nil || !wanted(err) {
			return fmt.Errorf("the call gave %s", fmt.Sprint(err))
		}
		return nil
	})
}

func TestABrokerCannotPassTheSecretOnToOneThatIsNotListed(t *testing.T) {
	f := newFixture(t, "right")
	if err := f.ask(1); err == nil || !strings.Contains(err.Error(), `not meant for the broker "`+f.brokers[1]) {
		t.Errorf("got %v", err)
	}
	if first, second := f.logins[0].Load(), f.logins[1].Load(); first == 0 || second > 0 {
		t.Errorf("the brokers saw %d and %d logins", first, second)
	}
	f.allow("right", f.brokers...)
	gatewaytest.Eventually(t, func() error { return f.ask(1) })
}

func TestARunningClientFollowsTheFile(t *testing.T) {
	f := newFixture(t, "wrong")
	if f.ask(0) == nil {
		t.Fatal("a wrong password was taken")
	}
	f.allow("right", f.brokers[0])
	gatewaytest.Eventually(t, func() error { return f.ask(0) })

	f.write("")
	f.awaitRefusal(func(err error) bool { return strings.Contains(err.Error(), `no entry named "prod"`) })

	f.write(fmt.Sprintf("{name: prod, brokers: [%s], tls: false}", f.brokers[0]))
	f.awaitRefusal(func(err error) bool { return errors.Is(err, ErrOutdated) })
}
