package ingest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/pprof"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func (s *Server) clusterStatus(r *request) error {
	ctx, cancel := held()
	defer cancel()
	status := s.config.Cluster.Status(ctx)
	status.Requests = s.RequestBudget()
	return r.JSON(status)
}

func (s *Server) transferRole(r *request) error {
	var transfer api.Transfer
	if err := cmp.Or(readJSON(s, r, &transfer), r.query().err); err != nil {
		return err
	}
	return s.changeCluster(r, func(ctx context.Context) error { return s.config.Cluster.Transfer(ctx, transfer) })
}

func (s *Server) changeNode(change func(ctx context.Context, node string) error) func(*request) error {
	return func(r *request) error {
		if q := r.query(); q.err != nil {
			return q.err
		}
		return s.changeCluster(r, func(ctx context.Context) error { return change(ctx, r.param("node")) })
	}
}

// changeCluster answers with the cluster as it is afterwards.
func (s *Server) changeCluster(r *request, change func(context.Context) error) error {
	// Without a coordinator this fails soon; with one, moving replicas may rightly take long.
	probe, cancel := held()
	defer cancel()
	if err := s.config.Cluster.Sync(probe); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.running, createLimit)
	defer cancel()
	if err := change(ctx); err != nil {
		return err
	}
	return s.clusterStatus(r)
}

func (s *Server) live(r *request) error { return r.SendString("ok\n") }

func (s *Server) ready(r *request) error {
	if err := s.config.Cluster.Ready(); err != nil {
		return api.NewProblem(http.StatusServiceUnavailable, err.Error())
	}
	return r.SendString("ok\n")
}

// profiles leaves out pprof's cmdline, which could show secrets.
func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}
