// Package registry fetches Avro schemas from a Confluent-compatible schema registry.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
)

const (
	timeout       = 10 * time.Second
	maxReplyBytes = 4 << 20
	maxReferences = 64
)

// client follows no redirect, so it asks only the address that an admin gave.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type reference struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

type reply struct {
	Schema     string      `json:"schema"`
	SchemaType string      `json:"schemaType"`
	References []reference `json:"references"`
}

// Fetch returns the schema with the id, after the schemas that it refers to. A user and password in base are sent.
func Fetch(ctx context.Context, base *url.URL, id uint32) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	f := fetcher{base: base, seen: map[reference]bool{}}
	err := f.collect(ctx, fmt.Sprintf("schema %d", id), "schemas", "ids", strconv.FormatUint(uint64(id), 10))
	return f.schemas, err
}

type fetcher struct {
	base    *url.URL
	seen    map[reference]bool
	schemas [][]byte
}

func (f *fetcher) collect(ctx context.Context, what string, path ...string) error {
	found, err := f.get(ctx, what, path)
	if err != nil {
		return err
	}
	if found.SchemaType != "" && found.SchemaType != "AVRO" {
		return badbody.Unsupported("%s in the registry is %s; only Avro is supported", what, badbody.Quote(found.SchemaType))
	}
	for _, ref := range found.References {
		if f.seen[ref] {
			continue
		}
		if f.seen[ref] = true; len(f.seen) > maxReferences {
			return badbody.TooLarge("%s refers to more than %d other schemas", what, maxReferences)
		}
		name := fmt.Sprintf("version %d of subject %s", ref.Version, badbody.Quote(ref.Subject))
		if err := f.collect(ctx, name, "subjects", url.PathEscape(ref.Subject), "versions", strconv.Itoa(ref.Version)); err != nil {
			return err
		}
	}
	f.schemas = append(f.schemas, []byte(found.Schema))
	return nil
}

func (f *fetcher) get(ctx context.Context, what string, path []string) (found reply, err error) {
	unavailable := func(cause string) error {
		return badbody.Unavailable("the schema registry at %s did not supply %s: %s; try again", f.base.Host, what, cause)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.base.JoinPath(path...).String(), nil)
	if err != nil {
		return found, unavailable("its address is invalid")
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	response, err := client.Do(request)
	if err != nil {
		return found, unavailable(errors.Unwrap(err).Error()) // the wrapper repeats the URL, and the user name in it
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return found, badbody.Malformed("the schema registry at %s does not have %s; register it first", f.base.Host, what)
	case response.StatusCode != http.StatusOK:
		return found, unavailable(fmt.Sprintf("it answered with status %d", response.StatusCode))
	case json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&found) != nil || found.Schema == "":
		return found, unavailable("its answer holds no schema")
	}
	return found, nil
}
