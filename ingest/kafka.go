package ingest

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/kudugateway/kudu-gateway/ingest/internal/kafka"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
)

// RunKafka reads this node's share of the streams' topics until ctx ends.
func (s *Server) RunKafka(ctx context.Context) { s.kafka.Run(ctx) }

// KafkaReport describes what this node reads of Kafka for a partition.
func (s *Server) KafkaReport(home int) map[uint64]partition.KafkaReport { return s.kafka.Report(home) }

// sourceStatus returns nil for a stream without a source. One request asks the owners about Kafka once at most.
func (s *Server) sourceStatus(r *request, of *catalog.Stream) *api.SourceStatus {
	if of.Definition.Kafka() == nil {
		return s.sources.Status(of)
	}
	if r.kafkaReports == nil {
		ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
		defer cancel()
		r.kafkaReports = s.config.Partitions.KafkaReports(ctx)
	}
	return kafka.Status(of, r.kafkaReports)
}

func (s *Server) seekStream(r *request) error {
	var seek api.Seek
	if err := readJSON(s, r, &seek); err != nil {
		return err
	}
	current, err := s.latestStream(r, r.query())
	if err != nil {
		return err
	}
	ctx, cancel := held()
	defer cancel()
	sought, err := s.kafka.Seek(ctx, current, seek)
	if err != nil {
		return err
	}
	r.effect = slog.Group("", "topic", seek.Topic, "to", seek.To, "offsets", fmt.Sprint(sought.Partitions))
	return r.JSON(sought)
}
