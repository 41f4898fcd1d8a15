// Package localgateway runs `gateway serve` processes on loopback, for the demo,
// tests and benchmarks. They end with this process, even if Close is never called.
package localgateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kudugateway/kudu-gateway/internal/client"
)

// Options describe a cluster.
type Options struct {
	Binary      string // the gateway program
	KuduMasters []string
	Nodes       int // 0: 1. They are named n1, n2 and so on
	// Dir is where the cluster makes its own directory, which Close removes. Default: os.TempDir.
	Dir   string
	Flags []string // for every node; they override the flags that this package sets
	Env   []string // added to this process's environment, less its GATEWAY_* settings
	// Client is the pattern for clients, less the URLs. With TLS set, the nodes' URLs are https.
	Client client.Config
	// Prepare is called for each node before any runs, and may change its Flags, Env and Advertise.
	Prepare func(*Node) error
}

// Cluster is a set of local gateway nodes.
type Cluster struct {
	options Options
	dir     string

	mu    sync.Mutex
	nodes []*Node
}

// Start founds a cluster, and returns once every node is ready. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c, err := New(options)
	if err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// New reserves ports and a directory for a cluster, and runs nothing yet.
func New(options Options) (*Cluster, error) {
	dir, err := os.MkdirTemp(options.Dir, "gateway-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, dir: dir}
	var peers []string
	for range max(options.Nodes, 1) {
		node, err := c.addNode()
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		peers = append(peers, node.Advertise)
	}
	if len(peers) > 1 {
		for _, node := range c.nodes {
			node.Peers = slices.Clone(peers)
		}
	}
	return c, nil
}

func (c *Cluster) addNode() (*Node, error) {
	c.mu.Lock()
	id := fmt.Sprintf("n%d", len(c.nodes)+1)
	node := &Node{
		ID: id, DataDir: filepath.Join(c.dir, id), LogFile: filepath.Join(c.dir, id+".log"),
		Binary: c.options.Binary, Flags: slices.Clone(c.options.Flags), Env: slices.Clone(c.options.Env),
		options: &c.options,
	}
	err := node.reserve()
	if err == nil {
		c.nodes = append(c.nodes, node)
	}
	c.mu.Unlock()
	if err == nil && c.options.Prepare != nil {
		err = c.options.Prepare(node)
	}
	return node, err
}

// Start runs every node that is not running, and waits until all are ready.
func (c *Cluster) Start(ctx context.Context) error {
	for _, node := range c.Nodes() {
		if node.Running() {
			continue
		}
		if err := node.Launch(); err != nil {
			return err
		}
	}
	return await(ctx, c.Nodes(), func(ctx context.Context, node *Node) error { return node.client.Ready(ctx) })
}

// Join adds a node that joins through member, and waits until it is ready.
func (c *Cluster) Join(ctx context.Context, member *Node) (*Node, error) {
	node, err := c.addNode()
	if err != nil {
		return nil, err
	}
	node.Flags = append(node.Flags, "--join", member.Advertise)
	if err := node.Launch(); err != nil {
		return nil, err
	}
	return node, node.AwaitReady(ctx)
}

// Nodes returns the nodes in the order of their ids, running or not.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// Node returns the node with that id, or nil.
func (c *Cluster) Node(id string) *Node {
	for _, node := range c.Nodes() {
		if node.ID == id {
			return node
		}
	}
	return nil
}

// URLs returns every node's URL.
func (c *Cluster) URLs() []string {
	var urls []string
	for _, node := range c.Nodes() {
		urls = append(urls, node.URL)
	}
	return urls
}

// Client returns a new client that fails over among the nodes.
func (c *Cluster) Client() *client.Client {
	config := c.options.Client
	config.URLs = c.URLs()
	all, _ := client.New(config) // each URL has already made its node's client
	return all
}

// Close kills the nodes, and removes their data and logs.
func (c *Cluster) Close() error {
	var err error
	for _, node := range c.Nodes() {
		err = errors.Join(err, node.Kill())
		node.release()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

// Environ is this process's environment without the GATEWAY_* settings, which
// could point a local node or command at another cluster.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GATEWAY_") })
}
