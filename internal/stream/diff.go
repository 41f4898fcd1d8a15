package stream

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Settings returns each value of a definition as JSON, under its dotted name, such as "flush.mode". A list is one value.
func (d *Definition) Settings() map[string]json.RawMessage {
	encoded, _ := json.Marshal(d) // plain data, which always marshals
	settings := map[string]json.RawMessage{}
	addSettings(settings, "", encoded)
	return settings
}

func addSettings(settings map[string]json.RawMessage, name string, value json.RawMessage) {
	var section map[string]json.RawMessage
	if json.Unmarshal(value, &section) != nil || len(section) == 0 {
		settings[name] = value
		return
	}
	if name != "" {
		name += "."
	}
	for key, inner := range section {
		addSettings(settings, name+key, inner)
	}
}

// Differing names the settings that differ between two definitions, in order.
func (d *Definition) Differing(other *Definition) []string {
	ours, theirs := d.Settings(), other.Settings()
	all := maps.Clone(ours)
	maps.Copy(all, theirs)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return bytes.Equal(ours[name], theirs[name]) })
}
