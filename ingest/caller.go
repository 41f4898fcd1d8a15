package ingest

import "github.com/kudugateway/kudu-gateway/internal/api"

func (s *Server) describeCaller(r *request) error {
	return r.JSON(api.Caller{Name: r.caller.Name, Roles: r.caller.Roles, Streams: r.caller.Streams, Anonymous: s.tokens == nil})
}
