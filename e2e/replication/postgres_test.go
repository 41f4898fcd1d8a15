//go:build system

package replication_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

const changesPerStep = 400

// refusedRows are those of schema.sql and changes.sql that Kudu cannot hold, with words of their dead letters.
var refusedRows = map[string]string{
	"orders (1004)": `"NAN"`, "docs (9)": "too large",
	"prices (\"a\",": "timestamps.infinity", "prices (\"b\",": "DATE cannot take", "prices (\"c\",": "timestamps.infinity", "prices (\"d\",": "timestamps.infinity",
	"staging (2)": "truncated", "staging (3)": "truncated", "staging (4)": "truncated", "staging (5)": "truncated",
}

func TestPostgresIsCopiedValueByValue(t *testing.T) {
	source := startPostgres(t)
	work := newWorkload(source)
	source.execute(t, read("testdata/schema.sql")+work.create(workloadTables-5))
	r := startReplica(t, source, example("stream.yaml"))
	debezium := r.startEngine("postgres", read(example("application.properties")))
	r.catchUp(debezium.Process)

	source.execute(t, read("testdata/changes.sql")+read("testdata/null-default.sql"))
	r.equals(debezium.Process, refusedRows)
	r.hasColumns("shop_orders", "id INT64 key, amount DECIMAL(12,2), rate STRING, placed UNIXTIME_MICROS, doc STRING, tags STRING, nums STRING, "+
		"prices STRING, days STRING, t STRING, iv STRING, cash DECIMAL(19,2), ip STRING, f FLOAT, d DOUBLE, region STRING")
	r.hasColumns("shop_prices", "sku STRING key, valid_from DATE key, valid_to DATE, until_tz UNIXTIME_MICROS, until_ts UNIXTIME_MICROS, p DECIMAL(9,2)")

	r.workThroughKills(debezium, work)
	r.equals(debezium.Process, refusedRows)
	r.meetsChangesThatKuduCannotFollow(debezium)

	// The checker must see a difference that has no dead letter.
	r.gateway("stream", "pause", "shop")
	source.execute(t, "update customers set seen = seen + interval '1 microsecond' where id = 2; delete from customers where id = 3; insert into staging values (9, '')")
	rows, summary, err := r.check()
	if err == nil || !strings.HasSuffix(summary, " 3 without") {
		t.Errorf("the checker says %s, %v\n%s", summary, err, strings.Join(rows, "\n"))
	}
}

func (r *replica) hasColumns(table, want string) {
	r.t.Helper()
	var columns []string
	for _, c := range must(r.Client().Table(r.t.Context(), table)).Columns {
		text := c.Name + " " + c.Type
		if c.Precision > 0 {
			text += fmt.Sprintf("(%d,%d)", c.Precision, c.Scale)
		}
		if c.Key {
			text += " key"
		}
		columns = append(columns, text)
	}
	if got := strings.Join(columns, ", "); got != want {
		r.t.Errorf("%s has %s\nwant %s", table, got, want)
	}
}

// workThroughKills makes the last five tables and changes them all, while the primary and Debezium are each killed.
func (r *replica) workThroughKills(debezium *engine, work *workload) {
	r.source.execute(r.t, work.create(5))
	for range *rounds {
		r.killPrimaryAtWork(work)
		r.catchUp(debezium.Process)
		debezium.killUnanswered(func() { r.source.execute(r.t, work.changes(changesPerStep)) })
		r.source.execute(r.t, work.changes(changesPerStep))
		debezium.start()
		r.source.execute(r.t, work.changes(changesPerStep))
		r.catchUp(debezium.Process)
	}
	r.t.Logf("seed %d: %v", *seed, work.counts)
}

// killPrimaryAtWork kills it once the first of a run of changes have been accepted.
func (r *replica) killPrimaryAtWork(work *workload) {
	received := func() int { return must(r.Client().Stream(r.t.Context(), "shop")).Status.Totals.Received }
	primary, before, cmd := r.primary(), received(), r.source.command(work.changes(changesPerStep))
	done := make(chan error, 1)
	go func() {
		printed, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%w: %s", err, printed)
		}
		done <- err
	}()
	gatewaytest.Eventually(r.t, func() error {
		if received() == before {
			return errors.New("no change has come")
		}
		return nil
	})
	must(0, errors.Join(primary.Kill(), <-done))
	r.source.execute(r.t, work.changes(changesPerStep))
	must(0, primary.Start(r.t.Context()))
}

// meetsChangesThatKuduCannotFollow expects a dead letter for each, and does what those say.
func (r *replica) meetsChangesThatKuduCannotFollow(debezium *engine) {
	r.source.execute(r.t, `create table retyped (id int primary key, v int, n numeric(4,2)); create table rekeyed (id int primary key, shop int not null);
		create table renamed (id int primary key, old text, dropped int not null); create table keyless (v int);
		insert into retyped values (1, 1, 1); insert into rekeyed values (1, 1); insert into renamed values (1, 'a', 1); insert into keyless values (1)`)
	r.catchUp(debezium.Process)
	r.source.execute(r.t, `alter table retyped alter n type numeric(9,4); insert into retyped values (2, 2, 1.5), (3, 3, 1.2345);
		alter table retyped alter v type text; insert into retyped values (4, '007', 1);
		alter table rekeyed drop constraint rekeyed_pkey, add primary key (shop, id); insert into rekeyed values (1, 2);
		alter table renamed drop column dropped; insert into renamed values (2, 'b');
		alter table renamed rename old to new; insert into renamed values (3, 'c')`)
	r.catchUp(debezium.Process)
	advice := map[string][]string{
		"shop_retyped": {"DECIMAL(9,4)", "now needs STRING"}, "shop_rekeyed": {"gateway table drop"}, "shop_renamed": {"--rename-column"}, "": {"tables.keys.keyless"},
	}
	await(r.t, debezium.Process, func() error {
		messages := map[string][]string{}
		for _, letter := range must(r.Client().DeadLetters(r.t.Context(), "shop", client.DeadLetterFilter{Limit: 1000})).DeadLetters {
			messages[letter.Table] = append(messages[letter.Table], letter.Message)
		}
		for table, words := range advice {
			if slices.Sort(messages[table]); !slices.EqualFunc(messages[table], words, strings.Contains) {
				return fmt.Errorf("%s has the letters %q, want %q", table, messages[table], words)
			}
		}
		return nil
	})

	r.gateway("table", "alter", "shop_renamed", "--rename-column", "old=new", "--force")
	r.gateway("table", "alter", "shop_retyped", "--drop-column", "v", "--drop-column", "n", "--yes", "--force")
	r.gateway("table", "drop", "shop_rekeyed", "--yes")
	r.gateway("stream", "apply", write(r.t.TempDir(), "stream.yaml",
		strings.Replace(read(example("stream.yaml")), "{create: true}", "{create: true, keys: {keyless: [v]}}", 1)))
	r.gateway("dead-letters", "replay", "shop", "--code", "unknown_field", "--overwrite")
	r.gateway("dead-letters", "replay", "shop", "--code", "missing_column", "--overwrite")
	r.source.execute(r.t, "update retyped set v = v; update rekeyed set id = id") // as a snapshot would
	r.equals(debezium.Process, refusedRows)
}
