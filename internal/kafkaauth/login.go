package kafkaauth

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/kudu/kerberos"
)

// newLogin returns nil for an entry without a mechanism.
func newLogin(w *written) (sasl.Mechanism, error) {
	mechanism := strings.ToUpper(w.mechanism)
	var login sasl.Mechanism
	switch mechanism {
	case "PLAIN":
		login = plain.Auth{User: w.user, Pass: w.password}.AsMechanism()
	case "SCRAM-SHA-256":
		login = scram.Auth{User: w.user, Pass: w.password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		login = scram.Auth{User: w.user, Pass: w.password}.AsSha512Mechanism()
	case "GSSAPI", "":
	default:
		return nil, errors.New("mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, or GSSAPI for Kerberos")
	}
	switch takesPassword := login != nil; {
	case takesPassword && (w.user == "" || w.password == ""):
		return nil, errors.New("its mechanism needs a user and a password")
	case !takesPassword && w.user+w.password != "":
		return nil, errors.New("user and password need the mechanism PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case mechanism == "GSSAPI":
		authenticator, err := kerberos.New(kerberos.Config{
			Principal: w.principal, Keytab: w.keytab, Krb5Conf: w.krb5Conf, ServiceName: cmp.Or(w.serviceName, "kafka"), LoginOnly: true,
		})
		return gssapi{authenticator}, err
	case w.principal+w.keytab+w.krb5Conf+w.serviceName != "":
		return nil, errors.New("principal, keytab, krb5_conf and service_name need the mechanism GSSAPI")
	}
	return login, nil
}

// gssapi logs in as the Kudu client does. franz-go's own module would need a gokrb5 client, which reads neither a
// renewed keytab or ticket cache nor the files that krb5.conf includes.
type gssapi struct{ authenticator *kerberos.Authenticator }

func (gssapi) Name() string { return "GSSAPI" }

func (g gssapi) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	first, session, err := g.authenticator.Start(ctx, host)
	return &gssapiSession{session: session}, first, err
}

type gssapiSession struct{ session kudu.SASLSession }

// Challenge answers the broker's proof of itself with nothing, and its offer of layers with the last message (RFC 4752).
func (s *gssapiSession) Challenge(challenge []byte) (done bool, response []byte, err error) {
	response, err = s.session.Step(challenge)
	return len(response) > 0, response, err
}
