package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/ranges"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// KeepRanges adds and drops the ranges of streams' tables until ctx ends. Only the primary may run it.
func (s *Server) KeepRanges(ctx context.Context) {
	keeper := s.keeper()
	keeper.Failures = &s.watch.upkeep
	keeper.Run(ctx, rangeCatalog{s.config.Catalog})
}

func (s *Server) keeper() *ranges.Keeper { return ranges.NewKeeper(s.config.Kudu, s.config.Logger) }

// rangeCatalog implements ranges.Catalog.
type rangeCatalog struct{ catalog *catalog.Catalog }

func (c rangeCatalog) Known() []ranges.Stream {
	list, _ := c.list()
	return list
}

func (c rangeCatalog) Latest(ctx context.Context) ([]ranges.Stream, error) {
	if err := c.catalog.Sync(ctx); err != nil {
		return nil, err
	}
	return c.list()
}

func (c rangeCatalog) list() (list []ranges.Stream, unreadable error) {
	streams, _, unreadable := c.catalog.Streams()
	for _, s := range streams {
		if !s.Definition.HasManyTables() {
			list = append(list, ranges.Stream{Name: s.Name, Generation: s.Generation, TableID: s.TableID, Definition: s.Definition})
		}
	}
	slices.SortFunc(list, func(a, b ranges.Stream) int { return strings.Compare(a.Name, b.Name) })
	return list, unreadable
}

// checkRanges checks a new ranges setting against its table, which is nil during an outage.
func checkRanges(ctx context.Context, current *catalog.Stream, next *stream.Definition, table *kudu.Table) error {
	switch {
	case next.Ranges == nil, current != nil && reflect.DeepEqual(current.Definition.Ranges, next.Ranges):
		return nil
	case table == nil:
		return api.Problemf(http.StatusServiceUnavailable, "ranges cannot be checked while table %q is missing or Kudu does not answer", next.Table)
	}
	err := ranges.Check(ctx, table, ranges.RuleOf(next))
	if _, unfit := errors.AsType[*ranges.UnfitError](err); unfit {
		return badRequest(err)
	}
	return err
}

func (s *Server) listRanges(r *request) error {
	table, err := s.openTable(r.param("table"))
	if err != nil {
		return err
	}
	return s.sendRanges(r, table)
}

func (s *Server) sendRanges(r *request, table *kudu.Table) error {
	ctx, cancel := held()
	defer cancel()
	partitioning, err := table.Partitioning(ctx)
	if err != nil {
		return err
	}
	list := api.Ranges{Columns: append([]string{}, partitioning.RangeColumns...), Ranges: []api.Range{}}
	for _, each := range partitioning.Ranges {
		list.Ranges = append(list.Ranges, api.Range{From: boundJSON(table, list.Columns, each.Lower), To: boundJSON(table, list.Columns, each.Upper)})
	}
	_, _ = s.visibleStreams() // to catch up
	longest, err := ranges.LongestKeep(rangeCatalog{s.config.Catalog}.Known(), table)
	if err != nil {
		return err
	}
	if longest != nil {
		list.KeptBy = longest.Name
		if rule := longest.Definition.Ranges; rule != nil {
			list.Keep = string(rule.Keep)
		}
	}
	return r.JSON(list)
}

func boundJSON(table *kudu.Table, columns []string, cells [][]byte) json.RawMessage {
	var values [][]byte
	for i, cell := range cells {
		at, _ := table.Schema().Index(columns[i])
		values = append(values, cellJSON(table.Schema(), at, cell))
	}
	if len(columns) > 1 && len(values) > 0 {
		return fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(",")))
	}
	return slices.Concat(values...)
}

func (s *Server) changeRanges(r *request) error {
	var wanted api.RangeChange
	if err := readJSON(s, r, &wanted); err != nil {
		return err
	}
	table, err := s.tableToChange(r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), createLimit)
	defer cancel()
	partitioning, err := table.Partitioning(ctx)
	if err != nil {
		return err
	}
	changes, err := rangeChanges(table.Schema(), partitioning.RangeColumns, wanted)
	if err != nil {
		return badRequest(err)
	}
	if len(wanted.Add) > 0 {
		err = s.keeper().AddRanges(ctx, table, changes)
	} else {
		err = table.Alter(ctx, changes...)
	}
	if err != nil {
		return changeProblem(err)
	}
	for _, each := range wanted.Drop {
		s.config.Logger.Info("dropped a range partition and its rows", "table", table.Name(), "from", string(each.From), "to", string(each.To), "who", r.caller.Name)
	}
	return s.sendRanges(r, table)
}

func rangeChanges(schema *kudu.Schema, columns []string, wanted api.RangeChange) (changes []kudu.Change, err error) {
	switch {
	case len(columns) != 1:
		return nil, fmt.Errorf("the gateway changes the ranges of a table with one range column, and this one has %d", len(columns))
	case len(wanted.Add)+len(wanted.Drop) == 0:
		return nil, errors.New("the request changes nothing")
	}
	at, _ := schema.Index(columns[0])
	dropped, dropErr := kuduRanges(schema.Columns()[at], wanted.Drop)
	added, addErr := kuduRanges(schema.Columns()[at], wanted.Add)
	for _, each := range dropped {
		changes = append(changes, kudu.DropRange(each))
	}
	for _, each := range added {
		changes = append(changes, kudu.AddRange(each))
	}
	return changes, cmp.Or(dropErr, addErr)
}

func kuduRanges(column kudu.Column, list []api.Range) (converted []kudu.Range, err error) {
	bound := func(value json.RawMessage) [][]byte {
		cell, refusal := optionalCell(column, value)
		if err = cmp.Or(err, refusal); cell == nil {
			return nil
		}
		return [][]byte{cell}
	}
	for _, each := range list {
		converted = append(converted, kudu.Range{Lower: bound(each.From), Upper: bound(each.To)})
	}
	if err != nil {
		return nil, fmt.Errorf("a range's bound in %w", err)
	}
	return converted, nil
}
