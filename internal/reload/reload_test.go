package reload

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func parseNumber(files [][]byte) (int, error) { return strconv.Atoi(string(files[0])) }

func TestTheLastGoodValueStaysAndEachFaultIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, log := filepath.Join(t.TempDir(), "number"), &strings.Builder{}
		write := func(text string) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		logger := slog.New(slog.NewTextHandler(log, nil))
		if _, err := New(logger, parseNumber, path); err == nil {
			t.Error("a missing file is accepted at the start")
		}
		write("1")
		value, err := New(logger, parseNumber, path)
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			text           string
			want, warnings int
		}{{"1", 1, 0}, {"2", 2, 0}, {"x", 2, 1}, {"x", 2, 1}, {"2", 2, 1}, {"x", 2, 2}, {"3", 3, 2}} {
			write(step.text)
			time.Sleep(checkEvery)
			if got := value.Get(); got != step.want || strings.Count(log.String(), "WARN") != step.warnings {
				t.Fatalf("%+v: got %d, and the log:\n%s", step, got, log)
			}
		}
		write("4")
		if value.Get() != 3 {
			t.Error("the file was read twice in one second")
		}
	})
}
