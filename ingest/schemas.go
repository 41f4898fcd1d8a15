package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
)

func (s *Server) registerSchema(r *request) error {
	q := r.query("replace")
	replace := q.flag("replace")
	data, err := s.readSmall(r)
	if err = cmp.Or(err, q.err); err != nil {
		return err
	}
	if replace && !r.caller.Has(access.Admin) {
		return api.NewProblem(http.StatusForbidden, "replacing a schema needs the admin role, since other producers may use it")
	}
	var schema bytes.Buffer
	if err := json.Compact(&schema, bytes.TrimPrefix(data, []byte("\ufeff"))); err != nil {
		return api.Problemf(http.StatusBadRequest, "an Avro schema is JSON, and this is not: %v", err)
	}
	fingerprint, err := codecs.Fingerprint(schema.Bytes())
	if err != nil {
		return badRequest(err)
	}
	ctx, cancel := held()
	defer cancel()
	id := catalog.SchemaID(fingerprint)
	if err := s.config.Catalog.RegisterSchema(ctx, id, schema.Bytes(), replace); err != nil {
		return err
	}
	r.Location("/v1/schemas/" + id)
	return r.Status(http.StatusCreated).JSON(api.Schema{ID: id})
}

func (s *Server) getSchema(r *request) error {
	if q := r.query(); q.err != nil {
		return q.err
	}
	ctx, cancel := held()
	defer cancel()
	schema, err := s.config.Catalog.Schema(ctx, strings.ToLower(r.param("id")))
	if err != nil {
		return err
	}
	r.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
	return r.Send(schema)
}
