package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/streamfile"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// application is one run of `stream apply`. Its exported fields are what --json prints.
type application struct {
	Streams []api.Stream    `json:"streams"`
	Checked []checkedStream `json:"checked,omitempty"` // in a dry run, in the place of Streams
	Pruned  []string        `json:"pruned,omitempty"`

	*remote       `json:"-"`
	files         []string
	table         string
	dryRun, prune bool
}

type checkedStream struct {
	Name string `json:"name"`
	api.Applied
}

func (r *remote) streamApply() *cobra.Command {
	a := &application{remote: r, Streams: []api.Stream{}}
	command := &cobra.Command{
		Use:   "apply [STREAM] FILE_OR_DIRECTORY...",
		Short: "Make or change streams, from YAML or JSON files",
		Long: `Make or change streams, from YAML or JSON files or directories of them; - is standard input.

A file may hold several streams. A stream is named by the STREAM argument, else by
its "name" key, else after its file. No stream is changed unless the cluster takes all.`,
		Example: `  gateway stream apply orders --table orders
  gateway stream apply orders.yaml
  gateway stream apply streams/ --prune --dry-run
  echo '{table: orders, operation: upsert}' | gateway stream apply orders -`,
		RunE: r.run(func(ctx context.Context, args []string) error {
			documents, err := a.read(ctx, args)
			if err != nil {
				return err
			}
			checked, err := a.check(ctx, documents)
			if err != nil {
				return err
			}
			if a.dryRun {
				a.Checked = checked
			} else {
				err = a.put(ctx, documents)
			}
			if a.prune && err == nil {
				err = a.pruneOthers(ctx, documents)
			}
			return errors.Join(err, show(&r.printer, a, a.print))
		}),
	}
	flags := command.Flags()
	flags.StringArrayVarP(&a.files, "file", "f", nil, "a `FILE`, for when STREAM looks like one")
	flags.StringVar(&a.table, "table", "", "in place of a file: make STREAM, with default settings, for this `TABLE`")
	flags.BoolVar(&a.dryRun, "dry-run", false, "make every check and print what would change, but change nothing")
	flags.BoolVar(&a.prune, "prune", false, "delete the streams that no file names, unless they still hold records")
	command.MarkFlagsMutuallyExclusive("file", "table")
	command.MarkFlagsMutuallyExclusive("prune", "table")
	return command
}

func (a *application) read(ctx context.Context, args []string) ([]streamfile.Document, error) {
	if a.table != "" {
		return a.plainStream(ctx, args, a.table)
	}
	if len(args) == 1 && len(a.files) == 0 && !looksLikeFile(args[0]) && !isDirectory(args[0]) {
		return nil, fmt.Errorf("there is no file %s; for a stream of that name, add its FILE, or --table TABLE", args[0])
	}
	name, paths := splitApplyArguments(args, a.files)
	if name != "" && a.prune {
		return nil, fmt.Errorf("--prune would delete every stream but %s; if that is a directory, write %[1]s/", name)
	}
	return readStreamFiles(name, paths)
}

// plainStream refuses a stream that exists with other settings, as applying would set all its settings back.
func (r *remote) plainStream(ctx context.Context, args []string, table string) ([]streamfile.Document, error) {
	if len(args) != 1 {
		return nil, errors.New("--table takes the place of a file: gateway stream apply STREAM --table TABLE")
	}
	name := args[0]
	if err := stream.CheckName(name); err != nil {
		return nil, err
	}
	existing, err := r.Stream(ctx, name)
	switch {
	case err == nil && !reflect.DeepEqual(existing.Definition, stream.Default(table)):
		return nil, fmt.Errorf("stream %s exists with other settings; to change it, edit and apply what `gateway stream show` prints", name)
	case err != nil && client.StatusOf(err) != http.StatusNotFound:
		return nil, err
	}
	definition, _ := json.Marshal(map[string]string{"table": table}) // a map of strings always encodes
	return []streamfile.Document{{Name: name, Definition: definition}}, nil
}

// check has the cluster check every definition, and names all that it refuses.
func (a *application) check(ctx context.Context, documents []streamfile.Document) (checked []checkedStream, err error) {
	var refusals []error
	for _, document := range documents {
		applied, err := a.CheckStream(ctx, document.Name, document.Definition)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("stream %s: %w", document.Name, err))
			if status := client.StatusOf(err); status != http.StatusBadRequest && status != http.StatusConflict {
				break // the fault is not this definition's, so the others would only repeat it
			}
		}
		checked = append(checked, checkedStream{document.Name, applied})
	}
	if len(refusals) > 0 && len(documents) > 1 {
		refusals = append(refusals, errors.New("no stream was changed"))
	}
	return checked, errors.Join(refusals...)
}

func (a *application) put(ctx context.Context, documents []streamfile.Document) error {
	for _, document := range documents {
		s, err := a.PutStream(ctx, document.Name, document.Definition)
		if err != nil {
			return fmt.Errorf("stream %s: %w; those after it were not applied", document.Name, err)
		}
		a.Streams = append(a.Streams, s)
	}
	return nil
}

// pruneOthers never forces a delete, so the cluster keeps a stream that gets a record at the last moment.
func (a *application) pruneOthers(ctx context.Context, documents []streamfile.Document) error {
	existing, err := a.remote.Streams(ctx)
	faults := []error{err}
	for _, s := range existing {
		if slices.ContainsFunc(documents, func(document streamfile.Document) bool { return document.Name == s.Name }) {
			continue
		}
		var err error
		switch held := s.Status.Unfinished(); {
		case held > 0:
			err = fmt.Errorf("it still holds %s; `gateway stream show %s` says why", countOf(held, "record"), s.Name)
		case len(s.Status.Unreachable) > 0:
			err = fmt.Errorf("partitions %v cannot say whether they hold its records", s.Status.Unreachable)
		case !a.dryRun:
			err = a.DeleteStream(ctx, s.Name, false)
		}
		if err == nil || client.StatusOf(err) == http.StatusNotFound {
			a.Pruned = append(a.Pruned, s.Name)
		} else {
			faults = append(faults, fmt.Errorf("stream %s is not pruned: %w", s.Name, err))
		}
	}
	return errors.Join(faults...)
}

func (a *application) print() {
	would := ""
	if a.dryRun {
		would = "would be "
	}
	line := func(name, detail string, applied api.Applied) {
		switch applied.Result {
		case api.ApplyUnchanged:
			a.linef("Stream %s: unchanged.", name)
		case api.ApplyCreated:
			a.linef("Stream %s: %screated%s.", name, would, detail)
		default:
			a.linef("Stream %s: %schanged.", name, would)
		}
		for _, change := range applied.Changes {
			a.linef("  %s", change)
		}
	}
	for _, s := range a.Checked {
		line(s.Name, "", s.Applied)
	}
	for _, s := range a.Streams {
		line(s.Name, fmt.Sprintf(", to %s into table %s with %s", s.Operation, s.Table, s.Flush.Mode), *cmp.Or(s.Status.Applied, new(api.Applied)))
	}
	for _, name := range a.Pruned {
		a.linef("Stream %s: %sdeleted.", name, would)
	}
}
