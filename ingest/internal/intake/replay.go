package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// Replay sends dead letters through their stream again, with another operation
// if one is given. It returns the ids of those that were accepted, which the
// caller deletes; the others are still invalid. Errors name a record by its
// first batch and index.
func (in *Intake) Replay(ctx context.Context, name string, letters []sink.DeadLetter, operation string, claim *budget.Claim) (api.Receipt, []string, error) {
	request := &Request{Stream: name, Operation: operation, Flush: true, Claim: claim, replay: true}
	var accepted []string
	var valid []*sink.DeadLetter
	var invalid []api.RecordError
	request.read = func(ctx context.Context, s *splitter) error {
		err := in.readLetters(ctx, s, letters, operation)
		invalid, valid = s.invalid, validLetters(letters, s.invalid)
		accepted = make([]string, len(valid))
		for i, letter := range valid {
			accepted[i] = letter.ID
		}
		// Named by the letters that go, so that a replay that is cut off and run again adds nothing.
		request.Data = []byte(strings.Join(accepted, " "))
		request.identify(s.plan.Definition)
		return err
	}
	answer, err := in.write(ctx, request)
	if err != nil {
		return api.Receipt{}, nil, err
	}
	result := api.Receipt{Batch: answer.Batch, Counts: answer.Counts, Errors: slices.Concat(invalid, answer.Errors)}
	result.Received += len(invalid)
	result.Failed += len(invalid)
	for i, failure := range result.Errors {
		letter := &letters[failure.Index]
		if i >= len(invalid) {
			letter = valid[failure.Index]
		}
		result.Errors[i].Batch, result.Errors[i].Index = letter.Batch, letter.Index
	}
	return result, accepted, nil
}

func validLetters(letters []sink.DeadLetter, invalid []api.RecordError) (valid []*sink.DeadLetter) {
	for i := range letters {
		if len(invalid) > 0 && invalid[0].Index == i {
			invalid = invalid[1:]
		} else {
			valid = append(valid, &letters[i])
		}
	}
	return valid
}

func (in *Intake) readLetters(ctx context.Context, s *splitter, letters []sink.DeadLetter, operation string) error {
	// A row has been through the envelope and the mapping of fields already.
	bare := stream.Default(s.plan.Definition.Table)
	bare.Sequence, bare.UnknownFields = s.plan.Definition.Sequence, s.plan.Definition.UnknownFields
	rowDecoder, err := codecs.NewDecoder(bare, s.plan.Schema, nil)
	if err != nil {
		return err
	}
	for i := range letters {
		letter, decoder := &letters[i], s.plan.decoder
		if letter.IsRow {
			decoder = rowDecoder
		}
		body := codecs.Body{Data: letter.Record, ContentType: "application/json", Operation: cmp.Or(operation, letter.Operation), Limits: in.Limits, Replay: true}
		err := decoder.Decode(ctx, body, func(decoded *codecs.Record) error { return s.addReplayed(i, letter, decoded) })
		if errors.Is(err, codecs.ErrMalformed) || errors.Is(err, codecs.ErrTooLarge) {
			s.note(i, new(codecs.Record), &verdict.Reason{Code: verdict.CodeInvalidRecord, Message: err.Error()})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// addReplayed puts a record at the tail of the partition that it failed on. Its index
// counts only valid letters, as the batch's name does, so a repeat's receipt fits them.
func (s *splitter) addReplayed(index int, letter *sink.DeadLetter, decoded *codecs.Record) error {
	record := journal.Record{Flags: journal.HasGroup, Index: s.total, Group: []byte(letter.Group), Payload: decoded.Row}
	problem, sequence := decoded.Problem, s.plan.Definition.Sequence
	if letter.Sequence != nil {
		record.Flags, record.Sequence = record.Flags|journal.HasSequence, *letter.Sequence
	} else if problem == nil && !decoded.Companion && sequence != nil && sequence.Group != "" && letter.Group == "" {
		problem = &verdict.Reason{Code: verdict.CodeInvalidGroup, Message: "the record has no group, so it cannot be given a sequence number"}
	}
	switch {
	case problem != nil:
		s.note(index, decoded, problem)
		return nil
	case decoded.Companion:
		record.Flags = journal.Uncounted
		s.total--
	case decoded.Skip:
		record.Flags = journal.Dropped
	}
	s.total++
	return s.put(letter.Partition%len(s.parts), &record)
}
