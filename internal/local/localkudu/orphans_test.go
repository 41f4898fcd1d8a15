package localkudu_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("LOCALKUDU_TEST_PARENT"); dir != "" {
		patient := []string{"--rpc_negotiation_timeout_ms=600000"}
		cluster, err := localkudu.Start(context.Background(), localkudu.Options{Dir: dir, Fast: true, MasterFlags: patient, TabletServerFlags: patient})
		if err != nil {
			panic(err)
		}
		_ = cluster.TabletServers()[0].Pause()
		fmt.Println(cluster.Masters()[0].Address(), cluster.TabletServers()[0].Address())
		time.Sleep(time.Hour)
	}
	m.Run()
}

func TestNoServerSurvivesKillingItsParent(t *testing.T) {
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), "LOCALKUDU_TEST_PARENT="+t.TempDir())
	parent.Stderr = os.Stderr
	printed, err := parent.StdoutPipe()
	must(t, errors.Join(err, parent.Start()))
	defer func() { _, _ = parent.Process.Kill(), parent.Wait() }()
	var master, pausedTabletServer string
	_, err = fmt.Fscan(printed, &master, &pausedTabletServer)
	must(t, err)

	var conns []net.Conn
	for _, address := range []string{master, pausedTabletServer} {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		defer func() { _ = conn.Close() }()
		conns = append(conns, conn)
	}
	must(t, parent.Process.Kill())
	for _, conn := range conns {
		// A live server would keep a silent connection until --rpc_negotiation_timeout_ms.
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the server at %s is still running", conn.RemoteAddr())
		}
	}
}
