package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	changeTimeout = 30 * time.Second
	// Under a Hive Metastore every table is in a database, and this one always exists.
	defaultDatabase = "default."
)

// IsDeadLetterTable reports whether a table is, or under a Hive Metastore would be, the configured dead-letter table.
func IsDeadLetterTable(configured, table string) bool {
	return table == configured || strings.Contains(table, ".") && strings.EqualFold(table, inDatabase(configured))
}

func inDatabase(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return defaultDatabase + name
}

// findLetterTable returns the dead-letter table, or else ErrTableNotFound and the name to make it under.
// The name as configured comes first, since that table may be older than the cluster's Hive Metastore.
func (w *Writer) findLetterTable(ctx context.Context) (table *kudu.Table, name string, err error) {
	name = w.config.DeadLetterTable
	table, err = w.tables.lookUp(ctx, name)
	if !errors.Is(err, kudu.ErrTableNotFound) || inDatabase(name) == name {
		return table, name, err
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if hive, failure := w.config.Client.UsesHiveMetastore(limited); failure != nil || !hive {
		return nil, name, cmp.Or(failure, err)
	}
	name = inDatabase(name)
	table, err = w.tables.lookUp(ctx, name)
	return table, name, err
}

// letterTableFor returns the dead-letter table once it has as many replicas as a stream's table, since a letter
// may be the only copy of its record.
func (w *Writer) letterTableFor(ctx context.Context, streamTable string) (*kudu.Table, error) {
	replicas, err := w.replicasOf(ctx, streamTable)
	if err != nil {
		return nil, err
	}
	table, name, err := w.findLetterTable(ctx)
	if errors.Is(err, kudu.ErrTableNotFound) {
		table, err = w.createLetterTable(ctx, name, replicas)
	}
	if err == nil {
		err = checkLetterTable(table)
	}
	if err != nil {
		return nil, err
	}
	if err := w.replicate(ctx, table, replicas); err != nil {
		return nil, explained{fmt.Errorf("the dead-letter table %q needs %d replicas, as table %q has: %w", name, replicas, streamTable, err)}
	}
	return table, nil
}

// replicasOf returns 0 for a table that is missing or cannot be opened. Its letters must not wait for that to end.
func (w *Writer) replicasOf(ctx context.Context, name string) (int, error) {
	switch table, err := w.tables.lookUp(ctx, name); {
	case err == nil:
		return table.Replicas(), nil
	case errors.Is(err, kudu.ErrUnavailable) || ctx.Err() != nil:
		return 0, err
	default:
		return 0, nil
	}
}

// createLetterTable takes Kudu's default for 0 replicas, and prefers it to a single one: other streams may need more.
func (w *Writer) createLetterTable(ctx context.Context, name string, replicas int) (*kudu.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	spec := kudu.TableSpec{Name: name, Columns: letterColumns}
	if replicas > 1 {
		spec.Replicas = replicas
	}
	err := w.config.Client.CreateTable(ctx, spec)
	if errors.Is(err, kudu.ErrTooFewServers) && replicas == 1 {
		spec.Replicas = 1
		err = w.config.Client.CreateTable(ctx, spec)
	}
	if err != nil && !errors.Is(err, kudu.ErrTableExists) {
		return nil, explained{fmt.Errorf("cannot make the dead-letter table %q: %w", name, err)}
	}
	table, err := w.tables.lookUp(ctx, name)
	if errors.Is(err, kudu.ErrTableNotFound) {
		err = explained{fmt.Errorf("cannot make the dead-letter table %q: a soft-deleted table may have its name; recall that or delete it for good", name)}
	}
	return table, err
}

// replicate raises the table's replicas if they are too few, and fails until Kudu has made them.
func (w *Writer) replicate(ctx context.Context, table *kudu.Table, replicas int) error {
	if replicas <= 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if had := table.Replicas(); had < replicas {
		err := w.config.Client.AlterTable(ctx, table.Name(), kudu.SetReplicas(replicas))
		if err == nil {
			table, err = table.Reopen(ctx)
		}
		if err != nil {
			return err
		}
		if table.Replicas() < replicas {
			return errors.New("this Kudu cannot add replicas to a table: rename it, or choose another with --dead-letter-table")
		}
		w.config.Logger.Info("the dead-letter table gets more replicas", "table", table.Name(), "from", had, "to", replicas)
	}
	made, err := table.ReplicasMade(ctx)
	if err == nil && made < replicas {
		err = fmt.Errorf("waiting for Kudu, which has made %d so far", made)
	}
	return err
}
