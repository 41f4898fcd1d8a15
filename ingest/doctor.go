package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/health"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// A tablet server reports to the masters every second.
const tabletServerPatience = 10 * time.Second

var severities = []string{api.SeverityError, api.SeverityWarning, api.SeverityNote}

func (s *Server) clusterDoctor(r *request) error {
	ctx, cancel := held()
	defer cancel()
	// The nodes come first, since that waits for an election to end.
	findings := append([]api.Finding{}, s.config.Cluster.Doctor(ctx)...)
	if s.config.Cluster.Partitions() > 0 && !hasFinding(findings, api.FindingLostMajority) {
		if !hasFinding(findings, api.FindingKuduUnreachable) {
			findings = append(findings, s.tabletServerFindings()...)
		}
		findings = s.addStreamFindings(r, findings)
	}
	slices.SortStableFunc(findings, func(a, b api.Finding) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
	return r.JSON(api.Findings{Findings: findings})
}

func hasFinding(findings []api.Finding, code string) bool {
	return slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Code == code })
}

func (s *Server) addStreamFindings(r *request, findings []api.Finding) []api.Finding {
	r.survey = s.takeSurvey("", 0)
	for _, each := range s.describeStreams(r).Streams {
		for _, finding := range each.Status.Health.Findings {
			// These are the cluster's, and every stream has them.
			if finding.Code == api.FindingLowDisk || finding.Code == api.FindingSilentPartition {
				if finding.Stream = ""; hasFinding(findings, finding.Code) {
					continue
				}
			}
			findings = append(findings, finding)
		}
	}
	if _, _, err := s.config.Catalog.Streams(); err != nil {
		findings = append(findings, api.Finding{
			Code: api.FindingUnreadableStream, Severity: api.SeverityError, Problem: fmt.Sprintf("On the node that answered, %v.", err),
			Remedy: "Compare `gateway version` on the nodes, and run the newest program on all.",
		})
	}
	return append(findings, health.JudgeStrays(r.survey.notes[""], time.Now(), r.caller.Has(access.Read))...)
}

// tabletServerFindings speaks even while no record is queued. One silent server among several is Kudu's to get over.
func (s *Server) tabletServerFindings() []api.Finding {
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	servers, err := s.config.Kudu.TabletServers(ctx)
	if err != nil || slices.ContainsFunc(servers, func(server kudu.TabletServer) bool { return server.Silent < tabletServerPatience }) {
		return nil
	}
	return []api.Finding{{
		Code: api.FindingNoTabletServer, Severity: api.SeverityError,
		Problem: fmt.Sprintf("Kudu's master has heard from no tablet server for %s, so no record can be written.", tabletServerPatience),
		Remedy:  "Run `kudu cluster ksck MASTERS`, and start the servers that it names.",
	}}
}
