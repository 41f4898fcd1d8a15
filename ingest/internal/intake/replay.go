package intake

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// Replay is a page of dead letters to send through their stream again.
type Replay struct {
	Stream    string
	Operation string // in place of each letter's own, unless empty
	Overwrite bool   // also write the letters whose key may have been written since
	DryRun    bool
	Corrected []byte // in place of the only letter's record, unless nil
	// Histories must be from before the letters were read. They go by stream, as each of many tables has its own.
	Histories map[string][]partition.History
	Letters   []sink.DeadLetter
}

// Replayed is what became of a Replay. Errors name a record by its first batch and index.
type Replayed struct {
	api.Replayed
	Batch string
	// Logged has the ids of the letters whose records are in the log, by this replay or another. The caller deletes them.
	Logged []string
	// Reasons has, by id, the letters that still cannot be converted, but for another reason.
	Reasons map[string]verdict.Reason
}

// Replay needs format version 2. Each partition decides on its letters, in ordering/replay.go.
func (in *Intake) Replay(ctx context.Context, replay *Replay, claim *budget.Claim) (Replayed, error) {
	request := &Request{Stream: replay.Stream, Operation: replay.Operation, Flush: true, DryRun: replay.DryRun, Claim: claim, replay: replay}
	var invalid []api.RecordError
	request.read = func(ctx context.Context, d *division) error {
		err := in.readLetters(ctx, d, replay)
		invalid = d.invalid()
		return err
	}
	answer, err := in.write(ctx, request)
	if err != nil {
		return Replayed{}, err
	}
	result := Replayed{Batch: answer.Batch, Reasons: map[string]verdict.Reason{}}
	result.Counts = answer.Counts
	result.Received, result.Failed = result.Received+len(invalid), result.Failed+len(invalid)
	stays, taken := map[int]bool{}, 0
	for i, failure := range slices.Concat(invalid, answer.Errors) {
		letter := &replay.Letters[failure.Index]
		switch {
		case i < len(invalid):
			if stays[failure.Index] = true; failure.Reason != letter.Reason && replay.Corrected == nil {
				result.Reasons[letter.ID] = failure.Reason
			}
		case failure.Code == journal.CodeSuperseded:
			result.Superseded, stays[failure.Index] = result.Superseded+1, true
			continue
		case failure.Code == journal.CodeClaimed:
			taken++
			continue
		}
		result.Errors = append(result.Errors, api.RecordError{Batch: letter.Batch, Index: letter.Index, Table: failure.Table, Reason: failure.Reason})
	}
	for i := range replay.Letters {
		if !stays[i] {
			result.Logged = append(result.Logged, replay.Letters[i].ID)
		}
	}
	left := result.Superseded + taken
	result.Replayed.Replayed, result.Received, result.Skipped = len(result.Logged)-taken, result.Received-left, result.Skipped-left
	return result, nil
}

func (r *Replay) claims(name string, at int, letters []journal.Claim) *journal.Claims {
	// The clock is the partition's. A table that the replay itself has taken on has no history.
	claims := &journal.Claims{ReadAt: r.Histories[r.Stream][at].Clock, Letters: letters}
	for _, history := range r.Histories[name] {
		claims.LastDelete = max(claims.LastDelete, history.LastDelete)
	}
	return claims
}

func (in *Intake) readLetters(ctx context.Context, d *division, replay *Replay) (err error) {
	rowDecoders := map[*splitter]*codecs.Decoder{}
	for i := range replay.Letters {
		letter, s := &replay.Letters[i], d.own()
		claim := journal.Claim{Index: i, Always: replay.Overwrite}
		if claim.LetterID, _, err = partition.ParseLetterID(letter.ID); err != nil {
			return err
		}
		if table := sink.TableOfLetter(letter.ID); table != "" {
			var problem *verdict.Reason
			if s, problem = d.splitterOfLetter(table); problem != nil {
				d.own().note(i, new(codecs.Record), problem)
				continue
			}
		}
		decoder := s.plan.decoder
		emit := func(decoded *codecs.Record) error { return s.addReplayed(claim, letter, decoded) }
		switch {
		case s.plan.Definition.HasManyTables():
			emit = func(decoded *codecs.Record) error { return d.router.addReplayed(ctx, claim, *letter, decoded) }
		case letter.IsRow && rowDecoders[s] == nil:
			if rowDecoders[s], err = s.plan.rowDecoder(); err != nil {
				return err
			}
			fallthrough
		case letter.IsRow:
			decoder = rowDecoders[s]
		}
		claim.Provable = len(s.parts) == 1 || s.plan.keepsKeysTogether()
		body := codecs.Body{
			Data: letter.Record, ContentType: "application/json", Operation: cmp.Or(replay.Operation, letter.Operation), Limits: in.Limits, Replay: true,
			// For a letter from before the stream had `set`. A later one has its own.
			Time: letter.Time, ID: firstID(letter.Stream, letter.ID),
		}
		if replay.Corrected != nil {
			body.Data = replay.Corrected
		}
		code := verdict.CodeInvalidRecord
		if message := messageOfLetter(letter, body.Data); message != nil {
			code, err = verdict.CodeUnreadableMessage, in.replayMessage(ctx, s, letter, message, emit)
		} else {
			err = decoder.Decode(ctx, body, emit)
		}
		if codecs.BlamesInput(err) {
			s.note(i, new(codecs.Record), &verdict.Reason{Code: code, Message: err.Error()})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// rowDecoder reads a letter that holds a row, which has been through the envelope and the mapping of fields already.
func (p *plan) rowDecoder() (*codecs.Decoder, error) {
	bare := stream.Default(p.Definition.Table)
	bare.Sequence, bare.UnknownFields = p.Definition.Sequence, p.Definition.UnknownFields
	bare.Read = map[string]stream.Read{}
	for _, column := range p.Schema.Columns() {
		if column.Type == kudu.Binary {
			bare.Read[column.Name] = stream.Read{Encoding: stream.Base64}
		}
	}
	return codecs.NewDecoder(bare, p.Schema, nil)
}

// addReplayed puts a record at the tail of the partition that it failed on.
func (s *splitter) addReplayed(claim journal.Claim, letter *sink.DeadLetter, decoded *codecs.Record) error {
	record := journal.Record{Flags: journal.HasGroup, Index: claim.Index, Group: []byte(letter.Group), Payload: decoded.Row}
	problem, sequence, at := decoded.Problem, s.plan.Definition.Sequence, letter.Partition%len(s.parts)
	if letter.Sequence != nil {
		record.Flags, record.Sequence = record.Flags|journal.HasSequence, *letter.Sequence
	} else if problem == nil && !decoded.Skip && sequence != nil && sequence.Group != "" && letter.Group == "" {
		problem = &verdict.Reason{Code: verdict.CodeInvalidGroup, Message: "the record has no group, so it cannot be given a sequence number"}
	}
	switch {
	case problem != nil && decoded.Companion:
		return nil
	case problem != nil:
		s.note(claim.Index, decoded, problem)
		return nil
	case decoded.Companion:
		record.Flags = journal.Uncounted
		return s.put(at, &record)
	case decoded.Skip:
		record.Flags = journal.Dropped
	}
	claim.Always = claim.Always || s.plan.makesNewRow(decoded.Op())
	s.parts[at].claims = append(s.parts[at].claims, claim)
	s.total++
	return s.put(at, &record)
}

// makesNewRow reports whether the gateway or Kudu makes up part of the row's key, so that no other write has it.
func (p *plan) makesNewRow(op kudu.Op) bool {
	return slices.ContainsFunc(p.Schema.Columns(), func(column kudu.Column) bool {
		numbered := column.Key && p.Definition.Sequence != nil && p.Definition.Sequence.Column == column.Name
		return numbered || column.AutoIncrement && (op == kudu.Insert || op == kudu.InsertIgnore)
	})
}

// keepsKeysTogether reports whether all writes of one primary key go to one partition.
func (p *plan) keepsKeysTogether() bool {
	definition := p.Definition
	if definition.Routing.Strategy != stream.ByKey {
		return definition.Routing.Strategy == stream.SingleNode
	}
	names := definition.Routing.Key
	if len(names) == 0 {
		names = definition.Group().Names()
	}
	for _, name := range names {
		isKey := func(column kudu.Column) bool {
			return column.Key && (strings.EqualFold(column.Name, name) || definition.Columns[column.Name] == name)
		}
		if !slices.ContainsFunc(p.Schema.Columns(), isKey) {
			return false
		}
	}
	return true
}
