package streamfile

import (
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// Format returns a stream as a YAML document that Read takes: its name, then its settings in alphabetical order.
func Format(name string, definition *stream.Definition) (string, error) {
	// The keys and spellings are defined for JSON, and JSON is YAML.
	asJSON, err := json.Marshal(definition)
	if err != nil {
		return "", err
	}
	var settings map[string]any
	if err := yaml.Unmarshal(asJSON, &settings); err != nil {
		return "", err
	}
	nameLine, nameErr := yaml.Marshal(map[string]string{"name": name})
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(nameErr, encoder.Encode(settings), encoder.Close())
	return string(nameLine) + text.String(), err
}
