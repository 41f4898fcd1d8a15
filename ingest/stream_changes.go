package ingest

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// mask is what withoutSecrets puts in the place of one.
const mask = "xxxxx"

// unmask gives a definition that was read from GET its secrets back. It gives them only to the very address that they
// were masked in, or an admin could have them sent to any host.
func unmask(current *catalog.Stream, definition *stream.Definition) error {
	address := definition.SchemaRegistry
	if current != nil && withoutSecrets(current.Definition.SchemaRegistry) == address {
		definition.SchemaRegistry = current.Definition.SchemaRegistry
		return nil
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return badRequest(err)
	}
	if password, _ := parsed.User.Password(); password == mask || parsed.User.Username() == mask || parsed.RawQuery == mask {
		return api.Problemf(http.StatusBadRequest,
			"schema_registry has %s where a secret was masked, and the stream has none stored for that address; put the real one back", mask)
	}
	return nil
}

// describeChange says what a PUT does. current is nil for a new stream.
func describeChange(current *catalog.Stream, next *stream.Definition) *api.Applied {
	if current == nil {
		return &api.Applied{Result: api.ApplyCreated, Changes: []api.Change{}}
	}
	applied := &api.Applied{Result: api.ApplyUnchanged, Changes: changesBetween(current.Definition, next)}
	if len(applied.Changes) > 0 {
		applied.Result = api.ApplyChanged
	}
	return applied
}

func changesBetween(before, after *stream.Definition) []api.Change {
	from, to, changes := masked(*before).Settings(), masked(*after).Settings(), []api.Change{}
	for _, name := range before.Differing(after) {
		changes = append(changes, api.Change{Setting: name, From: from[name], To: to[name]})
	}
	return changes
}

func masked(definition stream.Definition) *stream.Definition {
	definition.SchemaRegistry = withoutSecrets(definition.SchemaRegistry)
	return &definition
}

// auditChange has the audit log say what a PUT did. Of a new stream it gives what differs from the defaults.
func auditChange(r *request, applied *api.Applied, definition *stream.Definition) {
	changes := applied.Changes
	if applied.Result == api.ApplyCreated {
		changes = changesBetween(stream.Default(""), definition)
	}
	var texts []string
	for _, change := range changes {
		texts = append(texts, change.String())
	}
	r.effect = slog.Group("", "result", applied.Result, "changes", strings.Join(texts, "; "))
}
