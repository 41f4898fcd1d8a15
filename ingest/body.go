package ingest

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/ingest/internal/conns"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const (
	maxZstdWindow = 8 << 20 // the most that HTTP's zstd coding allows (RFC 9659)
	maxAdminBody  = 1 << 20
	// adminMemory is beside the requests' budget, so that an admin is heard while that is full.
	adminMemory = maxZstdWindow + 4*maxAdminBody
	bodyReadKey = "body read"
)

// body is a request's bytes, and the memory that it has claimed.
type body struct {
	data   []byte
	claim  *budget.Claim
	buffer *[]byte // that data lies in
}

// release may be called more than once.
func (b *body) release() {
	b.data = nil
	b.claim.Release()
	recycle(b.buffer)
	b.buffer = nil
}

func hasBody(c *fiber.Ctx) bool {
	const chunked = -1
	length := c.Request().Header.ContentLength()
	return length > 0 || length == chunked
}

// closeIfUnread ends a connection whose request was answered before its body was read.
func closeIfUnread(c *fiber.Ctx) {
	if hasBody(c) && c.Locals(bodyReadKey) == nil {
		c.Context().SetConnectionClose()
		conns.Of(c.Context().Conn()).Linger()
	}
}

// readBody reads and inflates a body within its limits. The caller releases it, error or not.
func (s *Server) readBody(r *request, maxSent, maxInflated stream.Size) (*body, error) {
	memory := s.memory
	if r.route.needs.urgent {
		memory = s.adminMemory
	}
	b := &body{claim: memory.Claim()}
	encoding := strings.ToLower(strings.TrimSpace(r.Get(fiber.HeaderContentEncoding)))
	if encoding != "" && encoding != "identity" && encoding != "gzip" && encoding != "x-gzip" && encoding != "zstd" {
		return b, api.Problemf(http.StatusUnsupportedMediaType, "Content-Encoding %q is not supported; use gzip, zstd or none", encoding)
	}
	if err := b.receive(r, maxSent); err != nil || encoding == "" || encoding == "identity" {
		return b, err
	}
	return b, b.inflate(encoding, maxInflated)
}

func (b *body) receive(r *request, limit stream.Size) error {
	tooLarge := func() error {
		return api.Problemf(http.StatusRequestEntityTooLarge, "the body is larger than %s; send smaller batches", limit)
	}
	length, source := r.Request().Header.ContentLength(), r.Context().RequestBodyStream()
	if int64(length) > int64(limit) {
		return tooLarge()
	}
	if source == nil {
		return nil
	}
	err := b.fill(&pacedReader{source: source, conn: r.Context().Conn(), claim: b.claim, started: time.Now()}, length, int(limit))
	var timeout net.Error
	switch {
	case errors.Is(err, errPastLimit):
		return tooLarge()
	case isOverBudget(err):
		return err
	case errors.As(err, &timeout) && timeout.Timeout():
		return api.Problemf(http.StatusRequestTimeout, "the body arrived too slowly: %d bytes so far; send it again", len(b.data))
	case err != nil:
		return api.Problemf(http.StatusBadRequest, "the body was cut off after %d bytes: %v", len(b.data), err)
	case len(b.data) < length:
		return api.Problemf(http.StatusBadRequest, "the body was cut off after %d of its %d bytes", len(b.data), length)
	}
	r.Locals(bodyReadKey, true)
	return nil
}

func isOverBudget(err error) bool {
	return errors.Is(err, budget.ErrBusy) || errors.Is(err, budget.ErrTooLarge)
}

var errPastLimit = errors.New("past the limit")

// fill reads source into b.data. A declared length costs nothing: the claim is at most twice what has really arrived.
func (b *body) fill(source io.Reader, expected, limit int) error {
	if expected >= 0 {
		limit = expected
	}
	// One byte more than the limit, to see the end or the excess.
	b.buffer = newBuffer(firstBuffer)
	b.data = (*b.buffer)[:0:min(firstBuffer, limit+1)]
	for claimed := 0; ; {
		read, err := source.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+read]
		switch {
		case len(b.data) > limit:
			return errPastLimit
		case errors.Is(err, io.EOF):
			return b.claim.Grow(int64(cap(b.data) - claimed))
		case err != nil:
			return err
		case len(b.data) == cap(b.data):
			if err := b.grow(min(2*cap(b.data), limit+1), claimed); err != nil {
				return err
			}
			claimed = cap(b.data)
		}
	}
}

// grow moves the data to a buffer of size bytes, and gives back what was claimed for the old one.
func (b *body) grow(size, claimed int) error {
	if err := b.claim.Grow(int64(size)); err != nil {
		return err
	}
	outgrown := b.buffer
	b.buffer = newBuffer(size)
	b.data = append((*b.buffer)[:0:size], b.data...)
	recycle(outgrown)
	b.claim.Shrink(b.claim.Held() - int64(claimed))
	return nil
}

func (b *body) inflate(encoding string, limit stream.Size) (err error) {
	sent := b.buffer
	b.buffer = nil
	defer recycle(sent)
	var source io.Reader
	if encoding == "zstd" {
		if err := b.claim.Grow(maxZstdWindow); err != nil {
			return err
		}
		decoder, err := zstd.NewReader(bytes.NewReader(b.data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer func() {
			decoder.Close()
			b.claim.Shrink(b.claim.Held() - maxZstdWindow)
		}()
		source = decoder
	} else {
		source, err = gzip.NewReader(bytes.NewReader(b.data))
	}
	if err == nil {
		err = b.fill(source, -1, int(limit))
	}
	switch {
	case err == nil || isOverBudget(err):
		return err
	case errors.Is(err, errPastLimit):
		return api.Problemf(http.StatusRequestEntityTooLarge, "the body inflates to more than %s; send smaller batches", limit)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return api.NewProblem(http.StatusBadRequest, "the zstd window is larger than the 8MiB that HTTP allows; compress without --long or --ultra")
	}
	return api.Problemf(http.StatusBadRequest, "the body is cut off, corrupt or not %s, as its Content-Encoding says: %v", encoding, err)
}

// readSmall returns the body of an admin request.
func (s *Server) readSmall(r *request) ([]byte, error) {
	b, err := s.readBody(r, maxAdminBody, maxAdminBody)
	defer b.release()
	return bytes.Clone(b.data), err
}

// readJSON reads an admin request's body. An empty one leaves value as it is.
func readJSON[T any](s *Server, r *request, value *T) error {
	data, err := s.readSmall(r)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := stream.DecodeStrict(data, value); err != nil {
		return api.Problemf(http.StatusBadRequest, "the body is not the JSON that this route takes: %v", err)
	}
	return nil
}
