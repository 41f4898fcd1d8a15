package trial

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Dropping a range drops rows that the checker would miss, so this fault has a stream of its own, and judges it.

const (
	remadeName     = "remade"
	remadeRows     = 200
	slowDelete     = time.Second
	slowDeleteFlag = "delete_tablet_inject_latency_ms"
)

// remakeRange drops a range and adds it again while Kudu is slow to delete the old tablets, which still take
// writes. Half the time the nodes are then cut off from the masters, which alone could tell them.
func (t *Trial) remakeRange(ctx context.Context) error {
	all := kudu.Range{Upper: [][]byte{binary.LittleEndian.AppendUint64(nil, 2*remadeRows)}}
	err := t.Direct.CreateTable(ctx, kudu.TableSpec{
		Name: remadeName, Columns: []kudu.Column{{Name: "id", Type: kudu.Int64, Key: true}},
		Hash: []kudu.HashRule{{Columns: []string{"id"}, Buckets: 2}}, RangeColumns: []string{"id"}, Ranges: []kudu.Range{all},
		Replicas: 1, // so that the new tablets are up, without an election, before the old ones are gone
	})
	if err != nil {
		return err
	}
	if _, err := t.Client.PutStream(ctx, remadeName, fmt.Appendf(nil, `{"table": %q}`, remadeName)); err != nil {
		return err
	}
	if err := errors.Join(t.writeRemade(ctx, 0), t.setKuduFlag(ctx, slowDeleteFlag, slowDelete)); err != nil {
		return err
	}
	if err := t.Direct.AlterTable(ctx, remadeName, kudu.DropRange(all), kudu.AddRange(all)); err != nil {
		return err
	}
	cutFor := time.Duration(t.random.IntN(2)) * slowDelete
	if cutFor > 0 {
		eachProxy(t.Kudu.Masters(), (*proxy.Proxy).Cut)
	}
	written := make(chan error, 1)
	go func() { written <- t.writeRemade(ctx, remadeRows) }()
	time.Sleep(cutFor)
	eachProxy(t.Kudu.Masters(), (*proxy.Proxy).Heal)
	if err := errors.Join(<-written, t.setKuduFlag(ctx, slowDeleteFlag, 0), t.judgeRemade(ctx)); err != nil {
		return err
	}
	return errors.Join(t.Client.DeleteStream(ctx, remadeName, true), t.Direct.DeleteTable(ctx, remadeName))
}

func (t *Trial) writeRemade(ctx context.Context, first int) error {
	batch := client.Batch{ContentType: "application/json", Wait: patience}
	for id := first; id < first+remadeRows; id++ {
		batch.Body = fmt.Appendf(batch.Body, "{\"id\": %d}\n", id)
	}
	answer, err := t.Client.Send(ctx, remadeName, batch)
	if err == nil && answer.Written != remadeRows {
		err = fmt.Errorf("%d good records got the receipt %+v", remadeRows, answer.Receipt)
	}
	return err
}

func (t *Trial) judgeRemade(ctx context.Context) error {
	table, err := t.Direct.OpenTable(ctx, remadeName)
	if err != nil {
		return err
	}
	count, err := table.Count(ctx)
	if err == nil && count != remadeRows {
		err = fmt.Errorf("%d records were called written after their range was made again, and the table has %d", remadeRows, count)
	}
	return err
}
