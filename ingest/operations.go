package ingest

import (
	"net/http"

	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
)

// checkOperation holds a writer to the operations that its stream allows. An admin could change those, so may choose any.
//
// It holds under format version 1 too, where allow_operations cannot be stored yet. Otherwise one member that is
// down, and so holds the version back, would leave every stream open.
func (s *Server) checkOperation(r *request, operation string) error {
	if operation == "" || r.caller.Has(access.Admin) {
		return nil
	}
	name := r.param("stream")
	if streams, _, _ := s.config.Catalog.Streams(); streams[name] != nil && streams[name].Definition.Allows(operation) {
		return nil
	}
	// Another node may just have changed the stream.
	ctx, cancel := held()
	defer cancel()
	latest, err := s.config.Catalog.Latest(ctx, name)
	if err != nil || latest.Definition.Allows(operation) {
		return err
	}
	return api.Problemf(http.StatusForbidden,
		"the token of %q cannot choose %s, since the stream's operation is %s; an admin can add it to the stream's allow_operations",
		r.caller.Name, operation, latest.Definition.Operation)
}
