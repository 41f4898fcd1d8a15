package settings

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"
)

const variablePrefix = "GATEWAY_"

// otherVariables share the prefix but are not this command's: those of the client
// commands, of test builds, and the ones Kubernetes makes for a Service named gateway.
var otherVariables = regexp.MustCompile(`^GATEWAY_(URL|TOKEN|CA_CERT|JSON|INTERFACE|TEST_.*|(.*_)?SERVICE_(HOST|PORT.*)|(.*_)?PORT(_\d+_.*)?)$`)

func flagName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

// Complete fills in the flags that were not given from the environment and then
// from the file, and checks the result.
func (s *Settings) Complete(flags *pflag.FlagSet, environment []string) error {
	for _, assignment := range environment {
		variable, value, _ := strings.Cut(assignment, "=")
		key, ours := strings.CutPrefix(variable, variablePrefix)
		if !ours || value == "" || otherVariables.MatchString(variable) {
			continue
		}
		if err := setUnlessGiven(flags, flagName(key), value); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	if s.Config != "" {
		if err := readFile(flags, s.Config); err != nil {
			return fmt.Errorf("%s: %w", s.Config, err)
		}
	}
	return s.check()
}

func setUnlessGiven(flags *pflag.FlagSet, name, value string) error {
	switch flag := flags.Lookup(name); {
	case flag == nil || name == "help":
		return fmt.Errorf("there is no setting %q; `gateway serve --help` lists them", name)
	case flag.Changed:
		return nil
	}
	return flags.Set(name, value)
}

func readFile(flags *pflag.FlagSet, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var values map[string]json.RawMessage
	if err := yaml.UnmarshalStrict(data, &values); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := setUnlessGiven(flags, flagName(key), flagText(values[key])); err != nil {
			return err
		}
	}
	return nil
}

// flagText spells a YAML value as it would be on the command line.
func flagText(value json.RawMessage) string {
	var list []string
	if json.Unmarshal(value, &list) == nil {
		return strings.Join(list, ",")
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(bytes.TrimSpace(value))
}
