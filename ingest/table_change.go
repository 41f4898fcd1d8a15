package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/sink"
)

// createLimit bounds a change that makes tablets or replicas.
const createLimit = 50 * time.Second

// tableToChange opens the table that a request names, unless it holds the dead letters.
func (s *Server) tableToChange(r *request) (*kudu.Table, error) {
	name := r.param("table")
	if sink.IsDeadLetterTable(s.config.Settings.DeadLetterTable, name) {
		return nil, api.Problemf(http.StatusConflict,
			"table %q holds the dead letters, which may be the only copies of their records; `gateway dead-letters purge` deletes those of a stream", name)
	}
	return s.openTable(name)
}

// streamsOn names the streams that write a table, or would once it had another name.
func (s *Server) streamsOn(ctx context.Context, table *kudu.Table, otherName string) (names []string, err error) {
	streams, err := rangeCatalog{s.config.Catalog}.Latest(ctx)
	for _, each := range streams {
		if each.Writes(table) || each.Names(otherName) {
			names = append(names, each.Name)
		}
	}
	return names, err
}

func (s *Server) dropTable(r *request) error {
	table, err := s.tableToChange(r)
	if err != nil {
		return err
	}
	ctx, cancel := held()
	defer cancel()
	streams, err := s.streamsOn(ctx, table, "")
	if err != nil {
		return err
	}
	if streams = s.withoutIdleChildren(ctx, streams); len(streams) > 0 {
		return api.Problemf(http.StatusConflict, "table %q is written by the streams %q; delete them first, as with `gateway stream delete`", table.Name(), streams)
	}
	if err := table.Delete(ctx); err != nil {
		return changeProblem(err)
	}
	return r.SendStatus(http.StatusNoContent)
}

func (s *Server) alterTable(r *request) error {
	var wanted api.TableChange
	q := r.query("force")
	force := q.flag("force")
	if err := cmp.Or(readJSON(s, r, &wanted), q.err); err != nil {
		return err
	}
	table, err := s.tableToChange(r)
	if err != nil {
		return err
	}
	if sink.IsDeadLetterTable(s.config.Settings.DeadLetterTable, wanted.Rename) {
		return api.Problemf(http.StatusConflict, "%q is the name of the dead-letter table", wanted.Rename)
	}
	changes, err := kuduChanges(table.Schema(), wanted)
	if err != nil {
		return badRequest(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), createLimit)
	defer cancel()
	streams, err := s.streamsOn(ctx, table, wanted.Rename)
	if err != nil {
		return err
	}
	if err := checkHarmless(wanted, streams, force); err != nil {
		return err
	}
	if err := table.Alter(ctx, changes...); err != nil {
		return changeProblem(err)
	}
	// The primary would see the change within a second. This is for the record that is sent right after the answer.
	for _, name := range streams {
		if current, err := s.config.Catalog.Lookup(ctx, name); err == nil {
			_, _ = s.config.Catalog.Refresh(ctx, current)
		}
	}
	return s.sendTable(r, cmp.Or(wanted.Rename, table.Name()))
}

// checkHarmless refuses a change that the producers of streams would have to follow, unless it is forced.
func checkHarmless(wanted api.TableChange, streams []string, force bool) error {
	if len(streams) == 0 {
		return nil
	}
	for _, rename := range wanted.RenameColumns {
		if slices.ContainsFunc(wanted.AddColumns, func(c api.Column) bool { return c.Name == rename.From }) ||
			slices.ContainsFunc(wanted.RenameColumns, func(other api.Rename) bool { return other.To == rename.From }) {
			return api.Problemf(http.StatusConflict, "the name %q would pass to another column, and rows that the streams %q have on their way would "+
				"follow it; pause them and their producers, and change one column at a time", rename.From, streams)
		}
	}
	var harm string
	switch {
	case force:
		return nil
	case len(wanted.DropColumns) > 0:
		harm = "queued rows lose a dropped column's values, and later records with that field fail"
	case len(wanted.RenameColumns) > 0:
		harm = "records with a column's old name fail"
	case wanted.Rename != "":
		harm = "a stream writes whichever table has the name in its settings, and stalls while none has"
	case len(wanted.DropDefaults) > 0:
		harm = "records that relied on a default get NULL, or fail"
	default:
		return nil
	}
	return api.Problemf(http.StatusConflict, "the change affects the streams %q: %s; to make it anyway, add ?force=true", streams, harm)
}

// kuduChanges puts the steps that use the columns' present names first.
func kuduChanges(schema *kudu.Schema, wanted api.TableChange) (changes []kudu.Change, err error) {
	defaults := slices.Sorted(maps.Keys(wanted.SetDefaults))
	present := slices.Concat(defaults, wanted.DropDefaults, wanted.DropColumns)
	for _, rename := range wanted.RenameColumns {
		present = append(present, rename.From)
	}
	for _, name := range present {
		if _, found := schema.Index(name); !found && !slices.Contains(schema.Unsupported(), name) {
			return nil, fmt.Errorf("the table has no column %q", name)
		}
	}
	for _, name := range defaults {
		at, found := schema.Index(name)
		if !found {
			return nil, fmt.Errorf("column %q has a type that the gateway does not know", name)
		}
		cell, err := optionalCell(schema.Columns()[at], wanted.SetDefaults[name])
		if err != nil || cell == nil {
			return nil, fmt.Errorf("the default of %w", cmp.Or(err, fmt.Errorf("column %q cannot be null; drop_defaults removes one", name)))
		}
		changes = append(changes, kudu.SetDefault(name, cell))
	}
	for _, name := range wanted.DropDefaults {
		changes = append(changes, kudu.SetDefault(name, nil))
	}
	for _, name := range wanted.DropColumns {
		changes = append(changes, kudu.DropColumn(name))
	}
	for _, rename := range wanted.RenameColumns {
		changes = append(changes, kudu.RenameColumn(rename.From, rename.To))
	}
	for _, c := range wanted.AddColumns {
		column, err := kuduColumn(c)
		if err != nil {
			return nil, err
		}
		if !column.Key && !column.Nullable && column.Default == nil {
			return nil, fmt.Errorf("the new column %q must be nullable or have a default, for the rows that are there", c.Name)
		}
		changes = append(changes, kudu.AddColumn(column))
	}
	if wanted.Rename != "" {
		changes = append(changes, kudu.RenameTable(wanted.Rename))
	}
	if len(changes) == 0 {
		return nil, errors.New("the request changes nothing")
	}
	return changes, nil
}

// changeProblem gives Kudu's refusal of a change a status. What may have been made or may work later stays a 503.
func changeProblem(err error) error {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case kudu.MayHaveWritten(err), is(kudu.ErrUnavailable, kudu.ErrTableNotFound):
		return err
	case is(kudu.ErrTooFewServers):
		return api.NewProblem(http.StatusServiceUnavailable, err.Error())
	case is(kudu.ErrTableExists, kudu.ErrColumnExists, kudu.ErrRangeExists, kudu.ErrRangeOverlaps, kudu.ErrRangeNotFound):
		return api.NewProblem(http.StatusConflict, err.Error())
	default:
		return badRequest(err)
	}
}
