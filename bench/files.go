package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

// groupRows gives a Parquet file enough row groups for Spark to read it on every core.
const groupRows = 100_000

// fileOf returns a file with the first rows, as "csv" or "parquet". It is written once, so that every loader reads the same one.
func (r *rig) fileOf(kind string, rows int) (string, error) {
	path := filepath.Join(r.scratch, fmt.Sprintf("rows-%d.%s", rows, kind))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	if kind == "csv" {
		_, err = file.Write(newEncoder(formatCSV, shape{}, false).body(rowOrder(rows, false)))
	} else {
		err = writeParquet(file, rows)
	}
	return path, errors.Join(err, file.Sync(), file.Close())
}

func writeParquet(file *os.File, rows int) error {
	type row struct {
		ID int64   `parquet:"id"`
		A  int64   `parquet:"a"`
		B  int64   `parquet:"b"`
		C  int64   `parquet:"c"`
		D  int32   `parquet:"d"`
		E  int32   `parquet:"e"`
		X  float64 `parquet:"x"`
		TS int64   `parquet:"ts,timestamp(microsecond)"`
		S1 string  `parquet:"s1,dict"`
		S2 string  `parquet:"s2,dict"`
	}
	writer := parquet.NewGenericWriter[row](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(groupRows))
	for numbers := range slices.Chunk(rowOrder(rows, false), groupRows) {
		var group []row
		for _, i := range numbers {
			c := cellsOf(i, shape{})
			group = append(group, row{
				c[0].integer, c[1].integer, c[2].integer, c[3].integer, int32(c[4].integer), int32(c[5].integer),
				c[6].float, c[7].integer, string(c[8].text), string(c[9].text),
			})
		}
		if _, err := writer.Write(group); err != nil {
			return err
		}
	}
	return writer.Close()
}

// loadWriter runs `gateway load` with its defaults. Its time includes the program's start.
type loadWriter struct{ kind string }

func (w loadWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	return r.withGateway(ctx, 1, func(cluster *localgateway.Cluster) (sample, error) {
		command := func(name, table string, rows int) (*exec.Cmd, error) {
			node := cluster.Nodes()[0]
			if _, err := node.Client().PutStream(ctx, name, fmt.Appendf(nil, `{"table": %q}`, table)); err != nil {
				return nil, err
			}
			path, err := r.fileOf(w.kind, rows)
			cmd := exec.CommandContext(ctx, r.binary, "load", name, path, "--url", node.URL)
			cmd.Env = append(localgateway.Environ(), "XDG_CACHE_HOME="+r.scratch)
			return cmd, err
		}
		err := r.warmUp(ctx, t, cluster, func(table string, rows int) error {
			cmd, err := command(warmStream, table, rows)
			if err == nil {
				_, err = outputOf(cmd)
			}
			return err
		})
		if err != nil {
			return sample{}, err
		}
		cmd, err := command(timedStream, t.table.Name(), t.rows)
		if err != nil {
			return sample{}, err
		}
		s, err := r.meterGateway(ctx, t, cluster, func() (timing, error) {
			started := time.Now()
			_, err := outputOf(cmd)
			return timing{elapsed: time.Since(started)}, err
		})
		if err == nil {
			used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			s.Client = usage{CPUMicrosPerRow: float64(used.Microseconds()) / float64(t.rows)}
		}
		return s, err
	})
}
