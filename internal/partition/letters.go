package partition

import (
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// letterIDFormat is stored in the dead-letter table: the time, the partition and the serial. A letter of one of many
// tables is kept under the parent's name, and has a slash and its table after those.
const letterIDFormat = "%014x-%02x-%010x"

// ParseLetterID reads the id that a dead letter has in its table.
func ParseLetterID(text string) (id journal.LetterID, partition int, err error) {
	if _, err := fmt.Sscanf(text, "%x-%x-%x", &id.WallMicros, &partition, &id.Serial); err != nil || partition < 0 {
		return id, 0, fmt.Errorf("%q is not the id of a dead letter", text)
	}
	return id, partition, nil
}

func (s *ownedStream) startLetters() {
	open, letters := s.state.OpenLetters()
	_, definition := s.state.Settings()
	s.letters.started = open.Number
	id, listener := s.flushID(open), flushListener{stream: s, state: &s.letters, number: open.Number}
	s.owner.background.Go(func() { listener.report(s.writeLetters(id, definition.Table, letters, listener)) })
}

func (s *ownedStream) writeLetters(id sink.FlushID, table string, letters []journal.Letter, listener flushListener) (err error) {
	described := make([]sink.DeadLetter, len(letters))
	for i := range letters {
		if described[i], err = s.describe(&letters[i]); err != nil {
			return err
		}
	}
	if err := s.owner.host.Writer.WriteDeadLetters(s.ctx, id, table, described, listener); err != nil {
		return err
	}
	listener.log(&journal.Done{Letters: true, Number: id.Number})
	return nil
}

func (s *ownedStream) describe(letter *journal.Letter) (sink.DeadLetter, error) {
	parent, _ := catalog.SplitName(s.name)
	described := sink.DeadLetter{
		Stream: parent, ID: fmt.Sprintf(letterIDFormat, letter.WallMicros, s.owner.partition, letter.Serial) + s.name[len(parent):],
		Batch: letter.Batch, Index: letter.Index, Partition: s.owner.partition, Time: time.UnixMicro(letter.WallMicros),
		Reason: letter.Reason, Operation: letter.Operation,
		Group: letter.Group, Sequence: letter.Sequence, Record: letter.Source,
	}
	if letter.Table == nil {
		return described, nil
	}
	schema, err := s.owner.host.schemas.parse(letter.Table)
	if err != nil {
		return described, err
	}
	row := kudu.NewRowBuilder(schema)
	if err := row.Load(letter.Source); err != nil {
		return described, err
	}
	described.IsRow, described.Operation = true, kudu.Row(letter.Source).Op().String()
	described.Record = rowjson.Append(nil, schema, row)
	return described, nil
}
