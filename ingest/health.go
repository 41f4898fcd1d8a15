package ingest

import (
	"context"
	"encoding/json"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/health"
	"github.com/kudugateway/kudu-gateway/internal/ranges"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// surveyPatience is what a node that has just frozen adds to a status.
const surveyPatience = time.Second

// watch is what this node keeps for the health of streams.
type watch struct {
	answers health.Answers
	upkeep  ranges.Failures
	tables  tableList
}

// survey is what a stream's health needs beyond its stats.
type survey struct {
	notes   map[string]health.Notes // of all nodes, by stream
	missing map[string]bool         // tables
	disk    health.Disk
}

func (s *Server) startWatching() {
	s.config.Cluster.AnswerSurveys(func(name []byte) ([]byte, error) { return json.Marshal(s.ownNotes(string(name))) })
	s.config.Metrics.WatchHealth(func() []api.Stream {
		return s.describeStreams(&request{caller: access.Anyone, survey: s.takeSurvey("", tablesFreshFor)}).Streams
	})
	s.config.Metrics.WatchRefusals(func() map[string]map[int]int64 {
		refusals := map[string]map[int]int64{"": s.watch.answers.ByStatus(health.Key{})}
		for _, each := range s.config.Catalog.Users() {
			refusals[each.Name] = s.watch.answers.ByStatus(s.keyOf(each.Name))
		}
		return refusals
	})
}

func (s *Server) keyOf(name string) health.Key {
	if streams, _, _ := s.config.Catalog.Streams(); streams[name] != nil && streams[name].Parent == "" {
		return health.Key{Name: streams[name].Name, Incarnation: streams[name].Incarnation}
	}
	return health.Key{}
}

// noteRefusal is told of the errors of all routes, and counts those of writes.
func (s *Server) noteRefusal(r *request, problem *api.Problem) {
	if r.route.path == recordsPath && !r.QueryBool("dry_run") {
		s.watch.answers.Refused(s.keyOf(r.param("stream")), problem.Status, problem.Detail)
	}
}

// ownNotes returns this node's notes of one stream. With no name it returns all, and under "" those of streams that do not exist.
func (s *Server) ownNotes(only string) map[string]health.Notes {
	s.watch.answers.Prune(func(key health.Key) bool { return s.keyOf(key.Name) == key })
	streams, _, _ := s.config.Catalog.Streams()
	waits := s.config.Partitions.LongestWaits()
	all := map[string]health.Notes{"": s.watch.answers.Notes(health.Key{})}
	for name, each := range streams {
		if only == "" || name == only || each.Parent == only {
			notes := s.watch.answers.Notes(health.Key{Name: name, Incarnation: each.Incarnation})
			notes.Add(s.config.Metrics.Recent.Notes(name))
			notes.LongestWait, notes.Upkeep = waits[name], s.watch.upkeep.Of(name)
			all[name] = notes
		}
	}
	return all
}

// takeSurvey asks all nodes about one stream or, with no name, about all.
func (s *Server) takeSurvey(only string, tablesAge time.Duration) *survey {
	ctx, cancel := context.WithTimeout(context.Background(), surveyPatience)
	defer cancel()
	shortage := s.config.Cluster.WorstShortage()
	taken := &survey{
		notes: s.ownNotes(only), missing: s.missingTables(tablesAge),
		disk: health.Disk{State: shortage.State(), Cause: shortage.String()},
	}
	for _, answer := range s.config.Cluster.Survey(ctx, []byte(only)) {
		var theirs map[string]health.Notes
		_ = json.Unmarshal(answer, &theirs) // what cannot be read is left out, as a silent node's notes are
		for name, notes := range theirs {
			sum := taken.notes[name]
			sum.Add(notes)
			taken.notes[name] = sum
		}
	}
	return taken
}

// judge gives the health of a stream whose status is otherwise complete, and has no reason withheld.
func (s *Server) judge(r *request, current *catalog.Stream, status *api.StreamStatus) api.Health {
	if r.survey == nil {
		r.survey = s.takeSurvey(r.param("stream"), tablesFreshFor)
	}
	facts := &health.Stream{
		Name: current.Name, Definition: current.Definition, Now: time.Now(), MayRead: r.caller.MayRead(current.Name),
		Paused: current.Paused, Closing: current.Closing, Unreachable: status.Unreachable, Source: status.Source, Disk: r.survey.disk,
		Whole: s.tableFacts(r.survey, current, status.Stats),
	}
	streams, _, _ := s.config.Catalog.Streams()
	for _, table := range status.Tables {
		if child := streams[catalog.ChildName(current.Name, table.Table)]; child != nil {
			facts.Tables = append(facts.Tables, s.tableFacts(r.survey, child, table.Stats))
		}
	}
	return health.Judge(facts)
}

func (s *Server) tableFacts(taken *survey, of *catalog.Stream, stats stream.Stats) health.Table {
	table := health.Table{Name: of.Definition.Table, Stats: stats, Notes: taken.notes[of.Name], Missing: taken.missing[of.Definition.Table]}
	if err := s.intake.Misfit(of); err != nil {
		table.Misfit = err.Error()
	}
	return table
}
