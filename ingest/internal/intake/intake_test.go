package intake

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

func TestMain(m *testing.M) { os.Exit(kudutest.Main(m)) }

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

// ownerless returns an Intake whose partition never gets an owner, and a stream on a new table.
func ownerless(t *testing.T) (*Intake, *catalog.Stream) {
	client, err := kudu.NewClient(kudu.Config{Masters: kudutest.Shared(t).MasterAddresses()})
	wantError(t, err, nil)
	host, logger := partition.NewHost(), slog.New(slog.DiscardHandler)
	cluster, err := raftcluster.Start(raftcluster.Config{DataDir: t.TempDir(), Partitions: 1, NewMachine: host.NewMachine})
	wantError(t, err, nil)
	t.Cleanup(func() { wantError(t, errors.Join(cluster.Close(context.Background()), client.Close()), nil) })
	in := New(Config{
		Catalog: catalog.New(cluster, client, logger), Partitions: partition.NewClient(cluster, host), Kudu: client, Logger: logger,
		Limits: codecs.Limits{MaxInflated: 1 << 20, MaxDepth: 8}, MaxRowBytes: 1 << 20,
	})
	wantError(t, in.Catalog.Sync(t.Context()), nil)
	name := kudutest.TableName(t)
	wantError(t, client.CreateTable(t.Context(), kudu.TableSpec{Name: name, Columns: []kudu.Column{{Name: "id", Type: kudu.Int64, Key: true}}}), nil)
	return in, makeStream(t, in, name)
}

func makeStream(t *testing.T, in *Intake, name string) *catalog.Stream {
	table, err := in.Kudu.OpenTable(t.Context(), name)
	wantError(t, err, nil)
	definition := stream.Default(name)
	definition.UnknownFields = stream.AddColumns
	defined, err := catalog.Define(name, nil, definition, table)
	wantError(t, err, nil)
	saved, err := in.Catalog.Save(t.Context(), defined)
	wantError(t, err, nil)
	return saved
}

func chunkFor(s *catalog.Stream, body string) *Request {
	return &Request{Stream: s.Name, Incarnation: s.Incarnation, Data: []byte(body), Key: "file", Cursor: 7, Claim: budget.New(1 << 20).Claim()}
}

func TestAChunkIsNotHeldOnceItsSourceHasStopped(t *testing.T) {
	in, s := ownerless(t)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	_, err := in.Write(ctx, chunkFor(s, `{"id": 1}`))
	wantError(t, err, context.Canceled)
}

// Its cursor would make the new stream pass over the first chunks of its own source.
func TestAChunkDoesNotFollowItsTableIntoALaterStream(t *testing.T) {
	in, old := ownerless(t)
	wantError(t, in.Catalog.Delete(t.Context(), old), nil)
	wantError(t, in.Kudu.AlterTable(t.Context(), old.Name, kudu.AddColumn(kudu.Column{Name: "age", Type: kudu.Int64, Nullable: true})), nil)
	makeStream(t, in, old.Name)

	request := chunkFor(old, `{"id": 1, "age": 2}`)
	request.read = func(ctx context.Context, d *division) error { return in.decode(ctx, request, d) }
	_, err := in.convert(t.Context(), old, request)
	wantError(t, err, catalog.ErrNoStream)
}
