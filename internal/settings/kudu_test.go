package settings

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/kudugateway/kudu-gateway/kudu"
)

func kerberosFiles(t *testing.T) (keytabPath, confPath string) {
	keytabPath, confPath = filepath.Join(t.TempDir(), "keytab"), filepath.Join(t.TempDir(), "krb5.conf")
	keys := keytab.New()
	added := keys.AddEntry("gateway", "KUDU.TEST", "password", time.Now(), 1, etypeID.AES256_CTS_HMAC_SHA1_96)
	data, err := keys.Marshal()
	if err := errors.Join(added, err, os.WriteFile(keytabPath, data, 0o600), os.WriteFile(confPath, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	return keytabPath, confPath
}

func TestKerberosBringsOpenSSLAndRequiredEncryption(t *testing.T) {
	keys, conf := kerberosFiles(t)
	for _, c := range []struct {
		settings          Kudu
		encryption        kudu.Encryption
		kerberos, openssl bool
	}{
		{Kudu{Masters: []string{"a", "b"}}, kudu.EncryptionOptional, false, false},
		{Kudu{SASLName: "kudu", Encryption: "required"}, kudu.EncryptionRequired, false, false},
		{Kudu{Keytab: keys, Krb5Conf: conf}, kudu.EncryptionRequired, true, true},
		{Kudu{Keytab: keys, Krb5Conf: conf, Encryption: "optional"}, kudu.EncryptionOptional, true, true},
		{Kudu{Keytab: keys, Krb5Conf: conf, Encryption: "disabled"}, kudu.EncryptionDisabled, true, false},
	} {
		config, err := c.settings.ClientConfig()
		if err != nil || !slices.Equal(config.Masters, c.settings.Masters) || config.Encryption != c.encryption ||
			(config.Authenticator != nil) != c.kerberos || (config.TLS != nil) != c.openssl {
			t.Errorf("%+v: got %+v, %v", c.settings, config, err)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	keys, conf := kerberosFiles(t)
	for want, settings := range map[string]Kudu{
		"use optional, required or disabled": {Encryption: "yes"},
		"--krb5-conf":                        {Krb5Conf: conf},
		"--kudu-sasl-name":                   {SASLName: "store"},
		"no keytab entry":                    {Keytab: keys, Krb5Conf: conf, Principal: "other@KUDU.TEST"},
	} {
		if _, err := settings.ClientConfig(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", settings, err, want)
		}
	}
}
