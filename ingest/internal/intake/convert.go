package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// maxRereads allows for a dropped and a new table, a first source table, a changed table, added columns, and then another node's.
const maxRereads = 6

// maxTableNameBytes is more than any database allows, and bounds what a record can put into the catalog.
const maxTableNameBytes = 1024

// convert reads the whole request. If the table may have changed, or is to get
// new columns, it sees to that and reads the request again.
func (in *Intake) convert(ctx context.Context, current *catalog.Stream, request *Request) (*division, error) {
	ctx, cancel := request.hold(ctx)
	defer cancel()
	p, err := in.planFor(current)
	if err != nil {
		return nil, err
	}
	var book tableBook
	if current.Definition.HasManyTables() {
		book = tableBook{}
	}
	for claimed, rereads := request.Claim.Held(), 0; ; rereads++ {
		if request.Incarnation != 0 && request.Incarnation != p.Incarnation {
			return nil, fmt.Errorf("%w: %q", catalog.ErrNoStream, request.Stream)
		}
		d, again := in.newDivision(p, request, book), false
		switch err = request.read(ctx, d); {
		case err == nil && d.again:
			again, rereads = true, rereads-1
		case err != nil, rereads == maxRereads:
		case d.router != nil:
			again, err = d.router.prepare(ctx)
		case in.mustReplan(d.own()):
			p, err = in.replan(ctx, d.own(), request.DryRun)
			again = p != d.own().plan
		}
		if err == nil && !again {
			return d, nil
		}
		d.release()
		request.Claim.Shrink(claimed)
		if err != nil {
			return nil, err
		}
	}
}

// mustReplan reports whether a reading has shown that the table may have changed, or that it or the stream is to change.
func (in *Intake) mustReplan(s *splitter) bool {
	// A node of version 1 would erase the note.
	if s.firstTable != "" && (len(s.firstTable) > maxTableNameBytes || in.Partitions.Version() < 2) {
		s.firstTable = ""
	}
	return s.doubtsTable || s.firstTable != ""
}

// replan returns the plan for the table as it is now, with any columns added.
func (in *Intake) replan(ctx context.Context, s *splitter, dryRun bool) (*plan, error) {
	current := s.plan.Stream
	switch {
	case s.firstTable != "":
		return in.keepToTable(ctx, current, s.firstTable, dryRun)
	case len(s.newColumns) == 0 && current.Generation == 0:
		return s.plan, nil
	case len(s.newColumns) > 0 && dryRun:
		return planWithNewColumns(s), nil
	case len(s.newColumns) > 0:
		if err := in.addColumns(ctx, current, s.newColumns); err != nil {
			return nil, err
		}
	}
	refresh := in.Catalog.RefreshOrKeep
	if len(s.newColumns) > 0 {
		refresh = in.Catalog.Refresh
	}
	next, err := refresh(ctx, current)
	switch {
	case err != nil:
		return nil, err
	case next == current:
		return s.plan, nil
	}
	return in.planFor(next)
}

// keepToTable notes a stream's first source table, unless another request has just done so.
func (in *Intake) keepToTable(ctx context.Context, current *catalog.Stream, table string, dryRun bool) (*plan, error) {
	if dryRun {
		imagined := *current
		imagined.SourceTable = table
		return compile(&imagined)
	}
	next, err := in.Catalog.Update(ctx, current.Name, func(record *catalog.Record) {
		if record.Incarnation == current.Incarnation {
			record.SourceTable = cmp.Or(record.SourceTable, table)
		}
	})
	if err != nil {
		return nil, err
	}
	return in.planFor(next)
}

// planWithNewColumns plans for the table that add_columns would make.
func planWithNewColumns(s *splitter) *plan {
	widened := *s.plan.Stream
	schema, err := kudu.NewSchema(slices.Concat(widened.Schema.Columns(), s.newColumns))
	if err != nil {
		return s.plan
	}
	widened.Schema, widened.Generation = schema, 0
	p, err := compile(&widened)
	if err != nil {
		return s.plan
	}
	return p
}

// addColumns adds them one by one, since another node may be adding some of them.
func (in *Intake) addColumns(ctx context.Context, s *catalog.Stream, columns []kudu.Column) error {
	for _, column := range columns {
		err := in.Kudu.AlterTable(ctx, s.Definition.Table, kudu.AddColumn(column))
		switch {
		case err == nil:
			in.Logger.Info("column added", "stream", s.Name, "table", s.Definition.Table, "column", column.Name, "type", column.Type.String())
		case errors.Is(err, kudu.ErrColumnExists):
		case errors.Is(err, kudu.ErrUnavailable), errors.Is(err, kudu.ErrTableNotFound), ctx.Err() != nil:
			return fmt.Errorf("column %q %w: %w", column.Name, ErrColumnNotAdded, err)
		default:
			// The records keep their unknown_field verdict, and can be replayed.
			in.Logger.Warn("Kudu refuses a new column", "stream", s.Name, "column", column.Name, "error", err)
		}
	}
	return nil
}

func (in *Intake) decode(ctx context.Context, request *Request, d *division) (err error) {
	definition, schemas := d.own().plan.Definition, in.newSchemaFinder(ctx)
	body := codecs.Body{
		Data: request.Data, ContentType: request.ContentType, Operation: request.Operation, Attributes: request.Attributes,
		Limits: in.Limits, Reserve: request.Claim.Grow, Schemas: schemas.find,
	}
	if definition.Shapes() || definition.HasManyTables() {
		body.Time, body.ID = time.Now(), firstID(request.Stream, request.batch, request.digest)
	}
	if request.SchemaID != "" {
		if body.WriterSchema, err = in.Catalog.Schema(ctx, request.SchemaID); errors.Is(err, catalog.ErrNoSchema) {
			return fmt.Errorf("%w: %w", ErrUnknownWriterSchema, err)
		} else if err != nil {
			return err
		}
	}
	defer in.takeDecoder(definition)()
	if err := schemas.explain(d.decode(ctx, body)); err != nil {
		return err
	}
	return d.own().finish()
}

// takeDecoder waits for a turn at the CPU. A decoder that may wait for a schema registry must not keep others from theirs.
func (in *Intake) takeDecoder(definition *stream.Definition) (release func()) {
	if definition.SchemaRegistry != "" {
		return func() {}
	}
	in.decoders <- struct{}{}
	return func() { <-in.decoders }
}

// schemaFinder gives a decoder the registered schemas.
type schemaFinder struct {
	find func(fingerprint uint64) ([]byte, bool)
	err  error
}

func (in *Intake) newSchemaFinder(ctx context.Context) *schemaFinder {
	f := new(schemaFinder)
	f.find = func(fingerprint uint64) ([]byte, bool) {
		schema, err := in.Catalog.Schema(ctx, catalog.SchemaID(fingerprint))
		if err != nil && !errors.Is(err, catalog.ErrNoSchema) {
			f.err = err
		}
		return schema, err == nil
	}
	return f
}

// explain keeps a decoder from blaming the body for a schema that could not be looked up.
func (f *schemaFinder) explain(err error) error {
	if f.err != nil {
		return f.err
	}
	return err
}

// firstID returns the UUID from which the records of a batch count on. A key may be used again for another body once
// its receipt has gone, so the body's digest is among the names. A change here would give a retry other keys.
func firstID(names ...string) (id [16]byte) {
	var text []byte
	for _, name := range names {
		text = appendSized(text, []byte(name))
	}
	sum := sha256.Sum256(text)
	copy(id[:12], sum[:])
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8, in the variant of RFC 9562
	return id
}
