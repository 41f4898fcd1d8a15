package ingest

import (
	"cmp"
	_ "embed"
	"net/http"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/ingest/internal/console"
	"github.com/kudugateway/kudu-gateway/internal/api"
)

//go:embed openapi.yaml
var openAPI []byte

func sendOpenAPI(r *request) error {
	r.Set(fiber.HeaderContentType, "application/yaml")
	return r.Send(openAPI)
}

// sendConsole needs no token: the files are the same on every gateway, and the page asks for one.
func sendConsole(r *request) error {
	content, mediaType, found := console.File(cmp.Or(r.param("file"), console.Page))
	if !found {
		return api.NewProblem(http.StatusNotFound, "the console has no such file; it starts at /")
	}
	r.Set(fiber.HeaderContentType, mediaType)
	r.Set(fiber.HeaderContentSecurityPolicy, console.Policy)
	r.Set(fiber.HeaderXFrameOptions, "DENY")
	r.Set(fiber.HeaderReferrerPolicy, "same-origin")
	r.Set(fiber.HeaderCacheControl, "no-cache") // an upgrade must not mix old and new files
	return r.Send(content)
}
