package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/streamfile"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const standardInput = "-"

func splitApplyArguments(args, files []string) (name string, paths []string) {
	named := len(files) > 0 && len(args) == 1 || len(files) == 0 && len(args) == 2 && !looksLikeFile(args[0]) && (!isDirectory(args[0]) || !isDirectory(args[1]))
	if named {
		name, args = args[0], args[1:]
	}
	return name, append(files, args...)
}

func looksLikeFile(argument string) bool {
	info, err := os.Stat(argument)
	return err == nil && !info.IsDir() || argument == standardInput || strings.Contains(argument, "/") || hasStreamExtension(argument)
}

func hasStreamExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// filesUnder lists a directory's YAML and JSON files at every depth, but for hidden ones. It follows links, and fails
// on all that it cannot read, since --prune would delete the streams of a file that was passed over.
func filesUnder(directory string) (files []string, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(directory, entry.Name())
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, err
		case info.IsDir():
			below, err := filesUnder(path)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case hasStreamExtension(path):
			files = append(files, path)
		}
	}
	return files, nil
}

func expandDirectories(paths []string) (files []string, err error) {
	for _, path := range paths {
		found := []string{path}
		if path != standardInput && isDirectory(path) {
			if found, err = filesUnder(path); err != nil {
				return nil, err
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("the directory %s has no .yaml, .yml or .json file", path)
		}
		files = append(files, found...)
	}
	return files, nil
}

func openInput(path string) (io.ReadCloser, error) {
	if path == standardInput {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

func readStreamFiles(name string, paths []string) ([]streamfile.Document, error) {
	if len(paths) == 0 {
		return nil, errors.New("name a YAML or JSON file, a directory of them, or - for standard input")
	}
	paths, err := expandDirectories(paths)
	if err != nil {
		return nil, err
	}
	var all []streamfile.Document
	var faults []error
	definedIn := map[string]string{}
	for _, path := range paths {
		documents, err := readStreamFile(name, path)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", path, err))
		}
		for _, document := range documents {
			if first, twice := definedIn[document.Name]; twice && name == "" {
				faults = append(faults, fmt.Errorf("stream %s is defined twice: in %s and in %s", document.Name, first, path))
			}
			definedIn[document.Name] = path
		}
		all = append(all, documents...)
	}
	if name != "" && len(all) > 1 {
		return nil, fmt.Errorf("there are %d streams, so they cannot all be named %s", len(all), name)
	}
	return all, errors.Join(faults...)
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
