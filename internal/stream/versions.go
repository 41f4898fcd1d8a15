package stream

// laterSettings lists what format version 1 lacks: a new key, or a new value of an old key. A node that does not
// know a setting would fail on it or erase it, so the catalog stores none before every node does. A new key must
// also be left out of the JSON while it is unset.
var laterSettings = []struct {
	name    string
	version int
	used    func(*Definition) bool
}{
	{"csv.quote", 2, func(d *Definition) bool { return d.CSV.Quote != "" }},
	{"allow_operations", 2, func(d *Definition) bool { return len(d.AllowOperations) > 0 }},
	{"ranges", 2, func(d *Definition) bool { return d.Ranges != nil }},
	{"source.recursive", 2, func(d *Definition) bool { return d.Source != nil && d.Source.Recursive }},
	{"source.kafka", 2, func(d *Definition) bool { return d.Kafka() != nil }},
	{"csv.escape", 2, func(d *Definition) bool { return d.CSV.Escape != "" }},
	{"csv.decimal", 2, func(d *Definition) bool { return d.CSV.Decimal != "" }},
	{"json.unions", 2, func(d *Definition) bool { return d.JSON.Unions != "" }},
	{"timestamps.infinity", 2, func(d *Definition) bool { return d.Timestamps.Infinity != "" }},
	{"envelope: connect", 2, func(d *Definition) bool { return d.Envelope == Connect }},
	{"debezium.source_tables", 2, func(d *Definition) bool { return len(d.Debezium.SourceTables) > 0 }},
	{"nulls", 2, func(d *Definition) bool { return len(d.Nulls) > 0 }},
	{"read", 2, func(d *Definition) bool { return len(d.Read) > 0 }},
	{"set", 2, func(d *Definition) bool { return len(d.Set) > 0 }},
	{"tables", 2, func(d *Definition) bool { return d.Tables != nil }},
	{"where", 2, func(d *Definition) bool { return d.Where != "" }},
}

// Needs returns the lowest format version that has all of the definition, and the settings that ask for it.
func (d *Definition) Needs() (version int, settings []string) {
	version = 1
	for _, setting := range laterSettings {
		if !setting.used(d) || setting.version < version {
			continue
		}
		if setting.version > version {
			version, settings = setting.version, nil
		}
		settings = append(settings, setting.name)
	}
	return version, settings
}
