// Package demo runs a local Kudu and three gateway nodes, and gives a tour in
// which every claim is checked.
package demo

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

const (
	nodeCount   = 3
	tourTimeout = 3 * time.Minute
)

// Options say how to run the demo.
type Options struct {
	Binary        string // the gateway program
	Exit          bool   // return after the tour, without waiting for the context to end
	Kafka         bool   // also run a broker, and read a topic
	Out, Progress io.Writer
}

// Run gives the tour. All that it started is gone when it returns.
func Run(ctx context.Context, options Options) (err error) {
	dir, err := os.MkdirTemp("", "gateway-demo-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		err = errors.Join(err, os.RemoveAll(dir))
	}()
	n := newNarrator(options.Out)

	n.step("Start Apache Kudu and three gateway nodes")
	kudu, err := localkudu.Start(ctx, localkudu.Options{Dir: dir, Fast: true, Progress: options.Progress})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kudu.Close()) }()
	n.checked("Kudu %s is up at %s.", kudu.Version(), strings.Join(kudu.MasterAddresses(), ","))
	nodes, err := localgateway.Start(ctx, localgateway.Options{
		Binary: options.Binary, KuduMasters: kudu.MasterAddresses(), Nodes: nodeCount, Dir: dir,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, nodes.Close()) }()

	t := &tour{narrator: n, nodes: nodes, gateway: nodes.Client()}
	if options.Kafka {
		if t.kafka, err = localkafka.Start(ctx, localkafka.Options{Dir: dir, Fast: true, Progress: options.Progress}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.kafka.Close()) }()
		n.checked("Kafka %s is up at %s.", localkafka.Version, t.kafka.Address())
	}
	if err := t.give(ctx); err != nil {
		return err
	}
	if options.Exit {
		n.heading("Every step was checked. Stopping.")
		return n.err
	}
	invite(n, nodes.URLs(), commandName(options.Binary))
	if n.err == nil {
		<-ctx.Done()
	}
	return n.err
}

// commandName is what to type for this program, which after `go run` is not on the PATH.
func commandName(binary string) string {
	if found, err := exec.LookPath("gateway"); err == nil && found == binary {
		return "gateway"
	}
	return "'" + strings.ReplaceAll(binary, "'", `'\''`) + "'"
}

func invite(n *narrator, urls []string, program string) {
	n.heading("Your turn")
	n.say("Open the console, or try these in another terminal.")
	n.say("Console: %s/", urls[0])
	n.say("")
	n.command(`curl %s/v1/streams/orders/records -d '{"id": 5, "customer": "you", "quantity": 1, "price": 9.99}'`, urls[1])
	n.command("curl %s/v1/tables/orders/rows", urls[2])
	n.command("curl %s/v1/streams/orders/dead-letters", urls[0])
	n.say("")
	n.command("export GATEWAY_URL=%s", strings.Join(urls, ","))
	n.command("%s cluster status", program)
	n.command("%s stream groups parcels", program)
	n.command("%s --help", program)
	n.say("")
	n.say("Press Ctrl-C to stop everything and remove its data.")
}
