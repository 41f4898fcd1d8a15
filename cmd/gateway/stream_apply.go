package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/streamfile"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const standardInput = "-"

func (r *remote) streamApply() *cobra.Command {
	var files []string
	var table string
	command := &cobra.Command{
		Use:   "apply [STREAM] FILE...",
		Short: "Make or change streams, from YAML or JSON files",
		Long: `Make or change streams, from YAML or JSON files; - is standard input.

A file may hold several streams. A stream is named by the STREAM argument, else by
its "name" key, else after its file. No stream is applied unless all are well formed.`,
		Example: `  gateway stream apply orders --table orders
  gateway stream apply orders.yaml
  echo '{table: orders, operation: upsert}' | gateway stream apply orders -`,
		RunE: r.run(func(ctx context.Context, args []string) error {
			if table != "" {
				return r.applyPlainStream(ctx, args, table)
			}
			name, paths := splitApplyArguments(args, files)
			if len(args) == 1 && len(files) == 0 && !looksLikeFile(args[0]) {
				return fmt.Errorf("there is no file %s; for a stream of that name, add its FILE, or --table TABLE", args[0])
			}
			documents, err := readStreamFiles(name, paths)
			if err != nil {
				return err
			}
			return r.applyStreams(ctx, documents)
		}),
	}
	command.Flags().StringArrayVarP(&files, "file", "f", nil, "a `FILE`, for when STREAM looks like one")
	command.Flags().StringVar(&table, "table", "", "in place of a file: make STREAM, with default settings, for this `TABLE`")
	command.MarkFlagsMutuallyExclusive("file", "table")
	return command
}

// applyPlainStream leaves a stream that exists alone, as applying would set all its settings back.
func (r *remote) applyPlainStream(ctx context.Context, args []string, table string) error {
	if len(args) != 1 {
		return errors.New("--table takes the place of a file: gateway stream apply STREAM --table TABLE")
	}
	name := args[0]
	if err := stream.CheckName(name); err != nil {
		return err
	}
	existing, err := r.Stream(ctx, name)
	switch {
	case err == nil && !reflect.DeepEqual(existing.Definition, stream.Default(table)):
		return fmt.Errorf("stream %s exists with other settings; to change it, edit and apply what `gateway stream show` prints", name)
	case err != nil && client.StatusOf(err) != http.StatusNotFound:
		return err
	}
	definition, _ := json.Marshal(map[string]string{"table": table}) // a map of strings always encodes
	return r.applyStreams(ctx, []streamfile.Document{{Name: name, Definition: definition}})
}

func splitApplyArguments(args, files []string) (name string, paths []string) {
	named := len(files) > 0 && len(args) == 1 || len(files) == 0 && len(args) == 2 && !looksLikeFile(args[0])
	if named {
		name, args = args[0], args[1:]
	}
	return name, append(files, args...)
}

func looksLikeFile(argument string) bool {
	info, err := os.Stat(argument)
	return err == nil && !info.IsDir() || argument == standardInput || strings.Contains(argument, "/") ||
		slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(argument)))
}

func openInput(path string) (io.ReadCloser, error) {
	if path == standardInput {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

func readStreamFiles(name string, paths []string) ([]streamfile.Document, error) {
	if len(paths) == 0 {
		return nil, errors.New("name a YAML or JSON file, or - for standard input")
	}
	var all []streamfile.Document
	for _, path := range paths {
		documents, err := readStreamFile(name, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, documents...)
	}
	if name != "" && len(all) > 1 {
		return nil, fmt.Errorf("there are %d streams, so they cannot all be named %s", len(all), name)
	}
	seen := map[string]bool{}
	for _, document := range all {
		if seen[document.Name] {
			return nil, fmt.Errorf("stream %s is defined twice", document.Name)
		}
		seen[document.Name] = true
	}
	return all, nil
}

func readStreamFile(name, path string) ([]streamfile.Document, error) {
	input, err := openInput(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = input.Close() }()
	documents, err := streamfile.Read(input)
	if err != nil {
		return nil, err
	}
	for i := range documents {
		document := &documents[i]
		switch {
		case name != "":
			document.Name = name
		case document.Name != "":
		case len(documents) > 1:
			return nil, fmt.Errorf("stream %d of %d has no name: give each a name key", i+1, len(documents))
		case path == standardInput || strings.HasPrefix(path, "/dev/"):
			return nil, errors.New("the stream has no name: give it a name key, or use `gateway stream apply STREAM -`")
		default:
			document.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		}
		if err := stream.CheckName(document.Name); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func (r *remote) applyStreams(ctx context.Context, documents []streamfile.Document) error {
	applied := api.Streams{Streams: []api.Stream{}}
	var refusal error
	for _, document := range documents {
		s, err := r.PutStream(ctx, document.Name, document.Definition)
		if err != nil {
			refusal = fmt.Errorf("stream %s: %w", document.Name, err)
			break
		}
		applied.Streams = append(applied.Streams, s)
	}
	return errors.Join(refusal, show(&r.printer, applied, func() {
		for _, s := range applied.Streams {
			r.linef("Applied stream %s: %s into table %s, %s.", s.Name, s.Operation, s.Table, s.Flush.Mode)
		}
	}))
}
