// Package reload keeps a value current with the files that it is made from.
package reload

import (
	"bytes"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

const checkEvery = time.Second

// Value rereads its files when it is used, at most once a second.
type Value[T any] struct {
	paths  []string
	parse  func(contents [][]byte) (T, error)
	logger *slog.Logger

	mu        sync.Mutex
	current   T
	contents  [][]byte
	checkedAt time.Time
	complaint string
}

// New reads the files, which must be good the first time.
func New[T any](logger *slog.Logger, parse func(contents [][]byte) (T, error), paths ...string) (*Value[T], error) {
	value := &Value[T]{paths: paths, parse: parse, logger: logger, checkedAt: time.Now()}
	_, err := value.load()
	return value, err
}

// Get returns the last good value: a missing or broken file changes nothing.
func (v *Value[T]) Get() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Since(v.checkedAt) < checkEvery {
		return v.current
	}
	v.checkedAt = time.Now()
	changed, err := v.load()
	switch {
	case err == nil && (changed || v.complaint != ""):
		v.complaint = ""
		v.logger.Info("files reloaded", "files", v.paths)
	case err != nil && err.Error() != v.complaint:
		v.complaint = err.Error()
		v.logger.Warn("files not reloaded; the last good ones stay in use", "files", v.paths, "error", err)
	}
	return v.current
}

func (v *Value[T]) load() (changed bool, err error) {
	contents := make([][]byte, len(v.paths))
	for i, path := range v.paths {
		if contents[i], err = os.ReadFile(path); err != nil {
			return false, err
		}
	}
	if slices.EqualFunc(contents, v.contents, bytes.Equal) {
		return false, nil
	}
	parsed, err := v.parse(contents)
	if err != nil {
		return false, err
	}
	v.current, v.contents = parsed, contents
	return true, nil
}
