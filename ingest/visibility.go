package ingest

import (
	"cmp"
	"net/http"

	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/sink"
)

// The gateway's login can reach much of Kudu that is not the gateway's. Only an admin, who could put a stream on
// any table, sees that far. Other tokens see the tables that streams write.

// tableFilter returns a test of whether the caller may see a table. With an error, it goes by the streams last known.
func (s *Server) tableFilter(r *request) (visible func(table string) bool, syncErr error) {
	if r.caller.Has(access.Admin) {
		return func(string) bool { return true }, nil
	}
	streams, syncErr := s.visibleStreams()
	written := map[string]bool{}
	for _, each := range streams {
		// No stream can be put on this node's dead-letter table, but another node may have been given another name.
		if r.caller.MayRead(each.Whole().Name) && !sink.IsDeadLetterTable(s.config.Settings.DeadLetterTable, each.Definition.Table) {
			written[each.Definition.Table] = true
		}
	}
	return func(table string) bool { return written[table] }, syncErr
}

// ofVisibleTable guards a route of one table. Its refusal does not tell whether the table exists.
func (s *Server) ofVisibleTable(handle func(*request) error) func(*request) error {
	return func(r *request) error {
		visible, err := s.tableFilter(r)
		if table := r.param("table"); !visible(table) {
			return cmp.Or[error](err, api.Problemf(http.StatusForbidden,
				"the token of %q sees only the tables that streams write, and none writes %q; that needs the admin role", r.caller.Name, table))
		}
		return handle(r)
	}
}

// ofLiveStream keeps a deleted stream's dead letters to admins, as its table is.
func (s *Server) ofLiveStream(handle func(*request) error) func(*request) error {
	return func(r *request) error {
		if !r.caller.Has(access.Admin) {
			if streams, err := s.visibleStreams(); streams[r.param("stream")] == nil {
				return cmp.Or[error](err, api.Problemf(http.StatusNotFound,
					"there is no stream %q; the dead letters of one that was deleted need the admin role", r.param("stream")))
			}
		}
		return handle(r)
	}
}

// withholdRecords replaces the reasons in a status, since they can quote a record or a row.
func withholdRecords(status *api.StreamStatus) {
	reasons := []*string{&status.Stall}
	for i := range status.Tables {
		reasons = append(reasons, &status.Tables[i].Stall)
	}
	if source := status.Source; source != nil {
		reasons = append(reasons, &source.LastSetAside, &source.Error)
		for i := range source.Partitions {
			reasons = append(reasons, &source.Partitions[i].Error)
		}
	}
	for _, reason := range reasons {
		if *reason != "" {
			*reason = "the reason can quote a record, so only a token with the read role sees it"
		}
	}
}
