package ingest

import (
	"context"
	"syscall"

	"github.com/kudugateway/kudu-gateway/ingest/internal/conns"
)

const maxConnections = 4096

// connectionLimit leaves a quarter of the file descriptors to the logs, the other nodes and Kudu.
func connectionLimit() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return maxConnections
	}
	return int(min(maxConnections, files.Cur/4*3))
}

// seatsAmong leaves an eighth of the connections to health and admin calls, which need no seat.
func seatsAmong(connections int) int { return connections / 8 * 7 }

// serveSeated runs a request's handler, if there is room for it.
func (s *Server) serveSeated(r *request) error {
	if r.route.needs.urgent {
		return r.route.handle(r)
	}
	// A client could make up any number of names, so only a real stream has a share.
	name := r.param("stream")
	if streams, _, _ := s.config.Catalog.Streams(); streams[name] == nil {
		name = ""
	}
	if err := s.seats.Take(name); err != nil {
		if r.route.path != recordsPath {
			return err
		}
		write, _ := writeOptions(r)
		return s.writeProblem(write, err)
	}
	defer s.seats.Leave(name)
	return r.route.handle(r)
}

// whileWanted bounds a wait: it ends when the client hangs up, or the server starts to stop.
// The body cannot be read until stop is called.
func (s *Server) whileWanted(r *request) (ctx context.Context, stop func()) {
	return conns.Of(r.Context().Conn()).Watch(s.running)
}
