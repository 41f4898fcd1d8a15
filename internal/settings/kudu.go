package settings

import (
	"errors"
	"fmt"

	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/kudu/kerberos"
	"github.com/kudugateway/kudu-gateway/kudu/openssl"
)

// Kudu is the flags for reaching Kudu, as the user gave them. Principal or Keytab turns Kerberos on.
type Kudu struct {
	Masters                               []string
	Principal, Keytab, Krb5Conf, SASLName string
	// Encryption is "optional", "required" or "disabled". Empty is required with Kerberos, else optional.
	Encryption string
}

// ClientConfig checks the settings and the files that they name, without using the network.
func (s Kudu) ClientConfig() (kudu.Config, error) {
	encryption, err := s.encryption()
	if err != nil {
		return kudu.Config{}, err
	}
	config := kudu.Config{Masters: s.Masters, Encryption: encryption}
	if !s.usesKerberos() {
		if s.Krb5Conf != "" || s.SASLName != "" && s.SASLName != "kudu" {
			return kudu.Config{}, errors.New("--krb5-conf and --kudu-sasl-name are for Kerberos: also set --kudu-keytab or --kudu-principal")
		}
		return config, nil
	}
	config.Authenticator, err = kerberos.New(kerberos.Config{
		Principal: s.Principal, Keytab: s.Keytab, Krb5Conf: s.Krb5Conf, ServiceName: s.SASLName,
	})
	if err == nil && encryption != kudu.EncryptionDisabled {
		config.TLS, err = openssl.Load()
	}
	if err != nil {
		return kudu.Config{}, err
	}
	return config, nil
}

func (s Kudu) usesKerberos() bool { return s.Principal != "" || s.Keytab != "" }

func (s Kudu) encryption() (kudu.Encryption, error) {
	switch {
	// Without TLS, Kerberos protects nothing after the login.
	case s.Encryption == "required", s.Encryption == "" && s.usesKerberos():
		return kudu.EncryptionRequired, nil
	case s.Encryption == "optional", s.Encryption == "":
		return kudu.EncryptionOptional, nil
	case s.Encryption == "disabled":
		return kudu.EncryptionDisabled, nil
	default:
		return 0, fmt.Errorf("--kudu-encryption is %q: use optional, required or disabled", s.Encryption)
	}
}
