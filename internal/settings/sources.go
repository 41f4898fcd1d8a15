package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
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

func lookUp(flags *pflag.FlagSet, name string) (*pflag.Flag, error) {
	if flag := flags.Lookup(name); flag != nil && name != "help" {
		return flag, nil
	}
	return nil, fmt.Errorf("there is no setting %q; `gateway serve --help` lists them", name)
}

func setUnlessGiven(flags *pflag.FlagSet, name, value string) error {
	if flag, err := lookUp(flags, name); err != nil || flag.Changed {
		return err
	}
	return flags.Set(name, value)
}

func readFile(flags *pflag.FlagSet, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Nodes keep the text as it is written: a node id of 010 or no must not become 8 or false.
	var values map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&values); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("expected lines like `listen: 127.0.0.1:8080`: %w", err)
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return errors.New("it holds more than one YAML document")
	}
	keys := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, value := flagName(key), values[key]
		if keys[name] != "" {
			return fmt.Errorf("%s and %s are the same setting", keys[name], key)
		}
		keys[name] = key
		if err := setFromFile(flags, name, &value); err != nil {
			return fmt.Errorf("line %d: %s: %w", value.Line, key, err)
		}
	}
	return nil
}

func setFromFile(flags *pflag.FlagSet, name string, value *yaml.Node) error {
	flag, err := lookUp(flags, name)
	if err != nil {
		return err
	}
	var text string
	var list []string
	switch _, takesList := flag.Value.(pflag.SliceValue); {
	case name == "config":
		return errors.New("one file cannot name another")
	case value.ShortTag() == "!!null":
		return errors.New("it has no value")
	case takesList && value.Decode(&list) == nil:
		text = strings.Join(list, ",")
	case value.Decode(&text) != nil:
		return fmt.Errorf("expected a value of the type %s", flag.Value.Type())
	}
	return setUnlessGiven(flags, name, text)
}
