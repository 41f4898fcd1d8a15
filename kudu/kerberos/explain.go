package kerberos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errUnknownService = errors.New("unknown service principal")

// explain names the cause of a failed exchange with the KDC. gokrb5 keeps error codes only as text.
func (l *login) explain(err error, service, realm string) error {
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
	}
	switch {
	case mentions("KRB_AP_ERR_SKEW", "KRB_AP_ERR_TKT_NYV", "KDC_ERR_NEVER_VALID", "clock skew"):
		return errors.New("clock skew: this machine's clock and the KDC's are too far apart; synchronize them")
	case mentions("KDC_ERR_C_PRINCIPAL_UNKNOWN"):
		return fmt.Errorf("wrong principal: the KDC does not know %s", l.principal())
	case mentions("KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return fmt.Errorf("%w: the KDC does not know %s@%s; check the service name, and address the servers by the host names in their principals",
			errUnknownService, service, realm)
	case mentions("KDC_ERR_CLIENT_REVOKED", "KDC_ERR_NAME_EXP", "KDC_ERR_KEY_EXPIRED"):
		return fmt.Errorf("the account %s is locked or has expired", l.principal())
	case mentions("KRB_AP_ERR_TKT_EXPIRED"):
		return fmt.Errorf("the KDC says that the ticket from %s has expired", l.source)
	case mentions("KDC_ERR_ETYPE_NOSUPP"):
		return fmt.Errorf("no common encryption type: %s and %s both need AES keys at the KDC", l.principal(), service)
	case l.cached == nil && mentions("KDC_ERR_PREAUTH_FAILED", "matching key not found in keytab", "error decrypting AS_REP"):
		return fmt.Errorf("wrong key: %s does not match the KDC's key for %s; export the keytab again", l.source, l.principal())
	case mentions("Networking_Error"):
		return fmt.Errorf("cannot reach a KDC of the realm %s: %w", realm, err)
	default:
		return fmt.Errorf("getting a ticket for %s@%s as %s: %w", service, realm, l.principal(), err)
	}
}
