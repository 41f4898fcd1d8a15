package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const previewRecords = 50

// adminWithFile is not urgent, so that its body counts against the producers' memory: the admins' is too small for a file.
var adminWithFile = permission{role: "admin", allows: hasRole(access.Admin), audited: true}

type previewForm struct {
	definition, sample []byte
	fileName           string
}

func readPreviewForm(boundary string, data []byte) (form previewForm, err error) {
	const usage = `send a form with the parts "definition" and "sample", as curl -F definition=@stream.json -F sample=@file.csv does`
	for parts := multipart.NewReader(bytes.NewReader(data), boundary); ; {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF) && form.definition != nil && form.sample != nil:
			return form, nil
		case err != nil:
		case part.FormName() == "definition":
			form.definition, err = io.ReadAll(part)
		case part.FormName() == "sample":
			form.fileName = part.FileName()
			form.sample, err = io.ReadAll(part)
		default:
			return form, api.Problemf(http.StatusBadRequest, "the part %.64q is unknown; %s", part.FormName(), usage)
		}
		if err != nil {
			return form, api.NewProblem(http.StatusBadRequest, "the body is not a whole form; "+usage)
		}
	}
}

func (s *Server) previewStream(r *request) error {
	q := r.query(attributeQuery)
	given, err := attributes(r, q)
	if err = cmp.Or(q.err, err); err != nil {
		return err
	}
	b, err := s.readBody(r, s.config.Settings.MaxBody, s.config.Settings.MaxBody)
	defer b.release()
	if err = cmp.Or(err, b.claim.Grow(int64(len(b.data)))); err != nil { // for the copy in the form
		return err
	}
	form, err := readPreviewForm(string(r.Request().Header.MultipartFormBoundary()), b.data)
	if err != nil {
		return err
	}
	draft, err := s.draftStream(r.param("stream"), form.definition)
	if err != nil {
		return err
	}
	file := codecs.File{Name: form.fileName, Content: bytes.NewReader(form.sample), Stored: io.NewSectionReader(bytes.NewReader(form.sample), 0, int64(len(form.sample)))}
	chunk, more, err := firstChunk(file, codecs.CutOptions{
		Definition: draft.Definition, Columns: draft.Schema.Columns(), ChunkRecords: previewRecords, Reserve: b.claim.Grow,
	})
	if err != nil {
		return err
	}
	if chunk == nil {
		return r.JSON(api.Preview{Records: []api.PreviewedRecord{}})
	}
	if err := b.claim.Grow(int64(len(chunk.Data))); err != nil {
		return err
	}
	write := &intake.Request{
		Stream: draft.Name, Data: chunk.Data, ContentType: chunk.ContentType, Claim: b.claim,
		Attributes: map[string]string{stream.FileAttribute: form.fileName},
	}
	maps.Copy(write.Attributes, given)
	preview, err := s.intake.Preview(s.running, *draft, write, previewRecords)
	if err != nil {
		return err
	}
	preview.More = preview.More || more
	return r.JSON(preview)
}

// draftStream returns the stream as a PUT of that definition would store it.
func (s *Server) draftStream(name string, data []byte) (*catalog.Stream, error) {
	definition, err := parseDefinition(name, data)
	if err != nil {
		return nil, badRequest(err)
	}
	ctx, cancel := held()
	defer cancel()
	current, err := s.config.Catalog.Latest(ctx, name)
	if err != nil && !errors.Is(err, catalog.ErrNoStream) {
		return nil, err
	}
	return s.define(ctx, name, current, definition)
}

// firstChunk returns nil for a file without records. A fault after the first chunk only shows that there is more.
func firstChunk(file codecs.File, options codecs.CutOptions) (chunk *codecs.Chunk, more bool, err error) {
	cutter, err := codecs.NewCutter(file, options)
	if err == nil {
		chunk, err = cutter.Next()
	}
	if errors.Is(err, io.EOF) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	_, err = cutter.Next()
	return chunk, !errors.Is(err, io.EOF), nil
}
