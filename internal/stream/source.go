package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"time"
)

// Source is a directory whose files the primary loads, or else Kafka's topics.
type Source struct {
	Directory string `json:"directory"`
	Pattern   string `json:"pattern"`
	// Recursive also reads the folders below Directory.
	Recursive bool     `json:"recursive,omitempty"`
	Every     Duration `json:"every"`
	MinAge    Duration `json:"min_age"`
	After     string   `json:"after"`
	Kafka     *Kafka   `json:"kafka,omitempty"`
}

// plainSource lacks the methods of Source.
type plainSource Source

type kafkaSource struct {
	Kafka *Kafka `json:"kafka"`
}

// Directory returns the stream's source if that is a directory, or nil.
func (d *Definition) Directory() *Source {
	if d.Kafka() != nil {
		return nil
	}
	return d.Source
}

// MarshalJSON leaves a directory's settings out of a Kafka source.
func (s *Source) MarshalJSON() ([]byte, error) {
	if s.Kafka != nil {
		return json.Marshal(kafkaSource{s.Kafka})
	}
	return json.Marshal((*plainSource)(s))
}

// UnmarshalJSON fills in the defaults.
func (s *Source) UnmarshalJSON(data []byte) error {
	*s = Source{Pattern: "*", Every: Duration(5 * time.Second), MinAge: Duration(10 * time.Second), After: Keep}
	if err := decodeSection("source", data, (*plainSource)(s)); err != nil || s.Kafka == nil {
		return err
	}
	if DecodeStrict(data, new(kafkaSource)) != nil {
		return errors.New("source has kafka and also settings of a directory: a stream has one source")
	}
	*s = Source{Kafka: s.Kafka}
	return nil
}

func (s *Source) validate() error {
	if s == nil {
		return nil
	}
	if s.Kafka != nil {
		return s.Kafka.validate()
	}
	_, patternErr := filepath.Match(s.Pattern, "")
	return cmp.Or(
		require(s.Directory != "", "source.directory is missing: a source needs that, or source.kafka"),
		require(patternErr == nil && s.Pattern != "" && !strings.Contains(s.Pattern, "/"),
			"source.pattern must be a file name pattern such as *.avro; source.recursive reads subdirectories"),
		require(s.Every > 0, "source.every must be longer than 0"),
		OneOf("source.after", s.After, Keep, Move, Delete),
	)
}
