package demo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const (
	verdictWait  = 30 * time.Second
	pollInterval = 50 * time.Millisecond
)

type tour struct {
	*narrator
	nodes   *localgateway.Cluster
	gateway *client.Client
	kafka   *localkafka.Broker // nil without --kafka

	primary      string
	waitingBatch string
}

func (t *tour) give(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tourTimeout)
	defer cancel()
	stops := []func(context.Context) error{t.showElection, t.sendAvro, t.sendTooEarly, t.transferPrimary, t.fillGap, t.readBack}
	if t.kafka != nil {
		stops = append(stops, t.readKafka)
	}
	for _, stop := range stops {
		if err := stop(ctx); err != nil {
			return fmt.Errorf("step %d of the tour: %w", t.steps, err)
		}
	}
	return nil
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %+v, and should be %+v", what, got, want)
	}
	return nil
}

// awaitRoles waits for a coordinator, and for a primary other than the one that the tour last saw.
func (t *tour) awaitRoles(ctx context.Context) (api.Cluster, error) {
	for {
		cluster, err := t.gateway.Cluster(ctx)
		if err != nil || cluster.Quorum && cluster.Primary != t.primary {
			return cluster, err
		}
		time.Sleep(pollInterval)
	}
}

func (t *tour) showElection(ctx context.Context) error {
	cluster, err := t.awaitRoles(ctx)
	if err := cmp.Or(err, expect("the number of nodes", len(cluster.Nodes), nodeCount)); err != nil {
		return err
	}
	t.primary = cluster.Primary
	t.checked("The nodes elected %s as primary and %s as coordinator.", cluster.Primary, cluster.Coordinator)
	return nil
}

func (t *tour) prepare(ctx context.Context, table api.Table, definition string) error {
	if _, err := t.gateway.CreateTable(ctx, table); err != nil {
		return err
	}
	_, err := t.gateway.PutStream(ctx, table.Name, []byte(definition))
	return err
}

// send posts a batch to the node with that index, and checks the answer.
func (t *tour) send(ctx context.Context, index int, stream string, batch client.Batch, status int, counts verdict.Counts) (client.Answer, error) {
	node := t.nodes.Nodes()[index]
	answer, err := node.Client().Send(ctx, stream, batch)
	if err != nil {
		return answer, err
	}
	t.command("POST %s/v1/streams/%s/records → %d %s", node.URL, stream, answer.Status, http.StatusText(answer.Status))
	return answer, cmp.Or(expect("the receipt", answer.Counts, counts), expect("the status", answer.Status, status))
}

func (t *tour) sendAvro(ctx context.Context) error {
	t.step("Send an Avro file of five orders, and get a verdict for each")
	file, err := ordersAsAvro(time.Now().Truncate(time.Second))
	if err := cmp.Or(err, t.prepare(ctx, ordersTable, ordersStream)); err != nil {
		return err
	}
	batch := client.Batch{Body: file, ContentType: "application/avro", Key: "orders-1", Wait: verdictWait}
	counts := verdict.Counts{Received: 5, Written: 3, Failed: 2}
	answer, err := t.send(ctx, 0, "orders", batch, http.StatusMultiStatus, counts)
	if err != nil {
		return err
	}
	if err := t.showVerdicts(answer.Errors); err != nil {
		return err
	}
	t.checked("Three are in Kudu. The other two are kept as dead letters, ready to replay.")
	if _, err := t.send(ctx, 1, "orders", batch, http.StatusMultiStatus, counts); err != nil {
		return err
	}
	t.checked("A retry with the same Idempotency-Key, on another node, gets the same verdicts.")
	return nil
}

func (t *tour) showVerdicts(failures []api.RecordError) error {
	byIndex := map[int]api.RecordError{}
	for _, failure := range failures {
		byIndex[failure.Index] = failure
	}
	var rows [][]string
	for index, o := range orders {
		failure := byIndex[index]
		if err := expect(fmt.Sprintf("the failure of record %d", index), failure.Code, o.failure); err != nil {
			return err
		}
		rows = append(rows, []string{
			strconv.FormatInt(o.id, 10), o.customer, strconv.Itoa(int(o.quantity)), cmp.Or(failure.Code, verdict.StatusWritten), failure.Message,
		})
	}
	t.table([]string{"id", "customer", "quantity", "verdict"}, rows)
	return nil
}

func (t *tour) sendTooEarly(ctx context.Context) error {
	t.step("Send a parcel's second event before its first")
	if err := t.prepare(ctx, parcelsTable, parcelsStream); err != nil {
		return err
	}
	t.say("%s", deliveredEvent)
	answer, err := t.send(ctx, 2, "parcels", client.Batch{Body: []byte(deliveredEvent)}, http.StatusAccepted, verdict.Counts{Received: 1, Waiting: 1})
	if err != nil {
		return err
	}
	t.waitingBatch = answer.Batch
	rows, err := t.gateway.Rows(ctx, "parcels", 0)
	if err := cmp.Or(err, expect("the number of rows", len(rows), 0)); err != nil {
		return err
	}
	t.checked("It waits in the replicated log. Kudu has not seen it.")
	return nil
}

func (t *tour) transferPrimary(ctx context.Context) error {
	t.step("Move the primary while that record waits on it")
	t.command("gateway cluster transfer primary")
	if err := t.gateway.Transfer(ctx, api.Transfer{Role: api.RolePrimary}); err != nil {
		return err
	}
	cluster, err := t.awaitRoles(ctx)
	if err != nil {
		return err
	}
	receipt, err := t.gateway.Receipt(ctx, "parcels", t.waitingBatch, client.ReceiptOptions{})
	if err := cmp.Or(err, expect("the receipt", receipt.Counts, verdict.Counts{Received: 1, Waiting: 1})); err != nil {
		return err
	}
	t.checked("%s took over from %s, and the record still waits.", cluster.Primary, t.primary)
	return nil
}

func (t *tour) fillGap(ctx context.Context) error {
	t.step("Send the first event")
	t.say("%s", shippedEvent)
	written := verdict.Counts{Received: 1, Written: 1}
	if _, err := t.send(ctx, 0, "parcels", client.Batch{Body: []byte(shippedEvent), Wait: verdictWait}, http.StatusOK, written); err != nil {
		return err
	}
	receipt, err := t.gateway.Receipt(ctx, "parcels", t.waitingBatch, client.ReceiptOptions{Wait: verdictWait})
	if err := cmp.Or(err, expect("the earlier receipt", receipt.Counts, written)); err != nil {
		return err
	}
	t.checked("It released the second. Both were written, in order.")
	return nil
}

func (t *tour) readBack(ctx context.Context) error {
	t.step("Read the tables back from Kudu")
	customers, err := t.showTable(ctx, ordersTable, 1)
	if err := cmp.Or(err, expect("the list of customers", customers, "[bakery florist library]")); err != nil {
		return err
	}
	t.checked("Each order is there once, despite the retry.")
	statuses, err := t.showTable(ctx, parcelsTable, 2)
	if err := cmp.Or(err, expect("the parcel's status", statuses, "[delivered]")); err != nil {
		return err
	}
	t.checked(`The parcel ends "delivered", although "shipped" arrived last.`)
	return nil
}

// showTable prints a table's rows, and returns one column's values.
func (t *tour) showTable(ctx context.Context, table api.Table, column int) (string, error) {
	objects, err := t.gateway.Rows(ctx, table.Name, 0)
	if err != nil {
		return "", err
	}
	var names, values []string
	for _, c := range table.Columns {
		names = append(names, c.Name)
	}
	rows := terminal.Cells(names, objects)
	slices.SortFunc(rows, slices.Compare)
	t.table(names, rows)
	for _, row := range rows {
		values = append(values, row[column])
	}
	return fmt.Sprint(values), nil
}
