package kerberos

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
)

const maxIncludeDepth = 10

var (
	includeLine = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	// MIT reads only these files of an included directory.
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

// profile is a krb5.conf: the values of each setting, by a path such as "realms/EXAMPLE.COM/kdc".
// gokrb5's own reader ignores included files, and fails on settings that MIT's accepts.
type profile map[string][]string

// readProfile reads a colon-separated list of files.
func readProfile(paths string) (profile, error) {
	p := profile{}
	for _, path := range filepath.SplitList(paths) {
		if err := p.read(path, 0); err != nil {
			return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
		}
	}
	return p, nil
}

func (p profile) read(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s includes itself", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var scope []string
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		name, value, isSetting := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch include := includeLine.FindStringSubmatch(line); {
		case include != nil:
			err = p.include(include[2], include[1] == "includedir", depth+1)
		case line == "" || line[0] == '#' || line[0] == ';' || line == "{":
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			scope = []string{section}
		case len(scope) == 0: // MIT ignores what precedes the first section
		case line[0] == '}' && len(scope) > 1:
			scope = scope[:len(scope)-1]
		case !isSetting:
			err = fmt.Errorf("%s, line %d: expected NAME = VALUE", path, i+1)
		case value == "" || value[0] == '{':
			scope = append(scope, name)
		default:
			key := strings.Join(scope, "/") + "/" + name
			p[key] = append(p[key], strings.Trim(value, `"`))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p profile) include(path string, isDirectory bool, depth int) error {
	if !isDirectory {
		return p.read(path, depth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() && includedName.MatchString(entry.Name()) {
			if err := p.read(filepath.Join(path, entry.Name()), depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// first returns the value that counts, as in MIT Kerberos, or "".
func (p profile) first(key string) string { return cmp.Or(p[key]...) }

// enabled reads a switch of [libdefaults] that is on by default.
func (p profile) enabled(name string) bool {
	return !slices.Contains([]string{"n", "no", "false", "nil", "0", "off"}, strings.ToLower(p.first("libdefaults/"+name)))
}

// realmOf looks up a host in [domain_realm], then each of its parent domains. It returns "" if none is there.
func (p profile) realmOf(host string) string {
	realm := p.first("domain_realm/" + host)
	for realm == "" && strings.Contains(host, ".") {
		_, host, _ = strings.Cut(host, ".")
		realm = cmp.Or(p.first("domain_realm/."+host), p.first("domain_realm/"+host))
	}
	return realm
}

// forLibrary returns what gokrb5 needs to reach the KDCs.
func (p profile) forLibrary() (*config.Config, error) {
	var text strings.Builder
	text.WriteString("[libdefaults]\n")
	for _, name := range []string{"clockskew", "udp_preference_limit"} {
		if value := p.first("libdefaults/" + name); value != "" {
			fmt.Fprintf(&text, "%s = %s\n", name, value)
		}
	}
	text.WriteString("[realms]\n")
	for key, addresses := range p {
		if path := strings.Split(key, "/"); len(path) == 3 && path[0] == "realms" && path[2] == "kdc" {
			fmt.Fprintf(&text, "%s = {\nkdc = %s\n}\n", path[1], strings.Join(addresses, "\nkdc = "))
		}
	}
	c, err := config.NewFromString(text.String())
	if err != nil {
		return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
	}
	c.LibDefaults.DNSLookupKDC = p.enabled("dns_lookup_kdc")
	c.LibDefaults.DefaultTGSEnctypeIDs = aesTypes
	return c, nil
}
