package access

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

const secret = "s3cret-s3cret-s3cret"

func TestTokensAreTakenAsWritten(t *testing.T) {
	const digits = "012345678901234567890123456789"
	all, err := parse(fmt.Appendf(nil, `tokens:
- {name: shop, token: %s, roles: [write], streams: [orders, 2026]}
- {name: no, sha256: %X, roles: [admin]}`, digits, sha256.Sum256([]byte(secret))))
	if err != nil {
		t.Fatal(err)
	}
	shop, root := all[sha256.Sum256([]byte(digits))], all[sha256.Sum256([]byte(secret))]
	if shop == nil || !shop.MayWrite("orders") || !shop.MayWrite("2026") || shop.MayWrite("Orders") || shop.Has(Read) || shop.Has(Admin) {
		t.Errorf("the writer is %+v", shop)
	}
	if root == nil || root.Name != "no" || !root.Has(Read) || !root.MayWrite("any") {
		t.Errorf("the admin is %+v", root)
	}
}

func TestAnEmptyListRevokesEveryToken(t *testing.T) {
	if all, err := parse([]byte(`{"tokens": []}`)); err != nil || len(all) != 0 {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestAFaultIsNamedAndNoTokenIsQuoted(t *testing.T) {
	const good = "{name: a, token: SECRET, roles: [read]}"
	for file, want := range map[string]string{
		"":                                     "no list under tokens",
		"SECRET":                               "line 1 is not YAML",
		"tokens:":                              "must be a list",
		"tokens: SECRET":                       "must be a list",
		"tokens: [SECRET]":                     "must be a list",
		"tokens: [*SECRET]":                    "is not YAML",
		"SECRET: admin":                        "unknown key (not shown",
		"token: []":                            `unknown key "token"`,
		"tokens: []\n---\ntokens: []":          "more than one YAML document",
		"tokens: [" + good + ", " + good + "]": `entry 2 ("a"): it has the same token as "a"`,

		"tokens: [{name: a, token: SECRET, role: [read]}]":                 `unknown key "role"`,
		"tokens: [{name: a, SECRET, roles: [read]}]":                       "unknown key (not shown",
		"tokens: [{name: a, token: SECRET, roles: [root]}]":                `unknown role "root"`,
		"tokens: [{name: a, token: SECRET, roles: [SECRET]}]":              "unknown role (not shown",
		"tokens: [{name: a, token: SECRET, roles: read}]":                  "roles must be a list",
		"tokens: [{name: a, token: [SECRET], roles: [read]}]":              "token must be text",
		"tokens: [{token: SECRET, roles: [read]}]":                         "needs a name and roles",
		"tokens: [{name: a, roles: [read]}]":                               "either token or sha256",
		"tokens: [{name: a, token: short, roles: [read]}]":                 "at least 16",
		"tokens: [{name: a, token: SECRET SECRET, roles: [read]}]":         "no spaces",
		"tokens: [{name: a, sha256: SECRET, roles: [read]}]":               "64 hexadecimal",
		"tokens: [{name: a, sha256: EMPTY, roles: [read]}]":                "empty token",
		"tokens: [{name: a, token: SECRET, roles: [write], streams: }]":    "streams must be a list",
		"tokens: [{name: a, token: SECRET, roles: [write], streams: []}]":  "streams must list",
		"tokens: [{name: a, token: SECRET, roles: [admin], streams: [s]}]": "write role only",
	} {
		text := strings.NewReplacer("SECRET", secret, "EMPTY", fmt.Sprintf("%x", sha256.Sum256(nil))).Replace(file)
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
