// Package localkudu runs real Kudu servers on loopback, for the demo, tests and benchmarks. Apache
// publishes these binaries for testing only, so a serving gateway never uses them.
//
// The binaries are fetched once through Maven and kept in the user's cache directory. KUDU_VERSION
// picks the version; KUDU_HOME points at binaries that are already installed.
package localkudu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

// Options describe a cluster. The zero value is one master and one tablet server.
type Options struct {
	// Dir is where the cluster makes its own directory, which Close removes. Default: os.TempDir.
	Dir                    string
	Masters, TabletServers int
	// Version overrides KUDU_HOME and KUDU_VERSION.
	Version string
	// Fast turns off syncing and shortens heartbeats. Not for benchmarks.
	Fast bool
	// Proxied puts a proxy between clients and each server. Before Kudu 1.17, replication and the
	// kudu tool pass through the proxies too.
	Proxied                        bool
	MasterFlags, TabletServerFlags []string
	// Progress is told when Kudu has to be fetched.
	Progress io.Writer
	// Kerberos starts an MIT KDC, and makes the servers require authentication and encryption.
	Kerberos *Kerberos
}

// Cluster is a running local Kudu. Its processes end with this one, even if Close is never called.
type Cluster struct {
	options                Options
	programs               *programs
	dir                    string
	kdc                    *KDC
	masters, tabletServers []*Server
	closeOnce              func() error
}

// Start returns once every tablet server has registered and a master leads. The context bounds
// only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Masters < 0 || options.TabletServers < 0 {
		return nil, errors.New("the number of Kudu servers cannot be negative")
	}
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	home, err := install(ctx, options)
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options}
	c.closeOnce = sync.OnceValue(c.close)
	if c.programs, err = findPrograms(ctx, home); err != nil {
		return nil, err
	}
	parent, err := filepath.Abs(cmp.Or(options.Dir, os.TempDir()))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	if c.dir, err = os.MkdirTemp(parent, "kudu-"); err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if c.options.Kerberos != nil {
		if err := c.startKDC(ctx); err != nil {
			return err
		}
	}
	for range max(c.options.Masters, 1) {
		if err := c.addServer(&c.masters, "kudu-master", c.masterFlags); err != nil {
			return err
		}
	}
	for range max(c.options.TabletServers, 1) {
		if err := c.addServer(&c.tabletServers, "kudu-tserver", c.tabletServerFlags); err != nil {
			return err
		}
	}
	// Masters wait for one another, so all are launched before any is awaited.
	for _, s := range c.Servers() {
		if err := s.launch(); err != nil {
			return err
		}
	}
	for _, s := range c.Servers() {
		if err := s.awaitListening(ctx); err != nil {
			return err
		}
	}
	return await(ctx, c.Servers(), c.checkRegistered)
}

func (c *Cluster) addServer(group *[]*Server, program string, flags func(*Server) []string) error {
	s, err := newServer(c.dir, fmt.Sprintf("%s-%d", program, len(*group)+1))
	if err != nil {
		return err
	}
	*group = append(*group, s)
	s.command = func() *exec.Cmd { return c.programs.command(context.Background(), program, flags(s)...) }
	if !c.options.Proxied {
		return nil
	}
	target := s.port
	if c.proxiesClientsOnly() {
		if s.proxiedPort, err = child.ReservePort(); err != nil {
			return err
		}
		target = s.proxiedPort
	}
	s.proxy, err = proxy.Start(target.Address())
	return err
}

func newServer(dir, name string) (*Server, error) {
	port, err := child.ReservePort()
	if err != nil {
		return nil, err
	}
	return &Server{name: name, logPath: filepath.Join(dir, name+".log"), port: port}, nil
}

// checkRegistered reads logs because `kudu tserver list` asks only the leader, and in 1.15 cannot
// use a custom service name.
func (c *Cluster) checkRegistered(ctx context.Context) error {
	for _, master := range c.masters {
		log, err := os.ReadFile(master.logPath)
		if err != nil {
			return err
		}
		if registered := bytes.Count(log, []byte("Registered new tserver")); registered < len(c.tabletServers) {
			return fmt.Errorf("%d of %d tablet servers have registered; %s", registered, len(c.tabletServers), master.LogTail())
		}
	}
	_, err := c.CLI(ctx, "table", "list", c.DirectMasters(), "--timeout_ms=10000") // answers once a master leads
	return err
}

// MasterAddresses returns the addresses to give a client.
func (c *Cluster) MasterAddresses() []string {
	var addresses []string
	for _, s := range c.masters {
		addresses = append(addresses, s.Address())
	}
	return addresses
}

// DirectMasters returns the masters as the kudu tool takes them, bypassing any proxy.
func (c *Cluster) DirectMasters() string {
	var addresses []string
	for _, s := range c.masters {
		addresses = append(addresses, s.DirectAddress())
	}
	return strings.Join(addresses, ",")
}

// Masters returns the masters.
func (c *Cluster) Masters() []*Server { return slices.Clone(c.masters) }

// TabletServers returns the tablet servers.
func (c *Cluster) TabletServers() []*Server { return slices.Clone(c.tabletServers) }

// Servers returns the masters, then the tablet servers.
func (c *Cluster) Servers() []*Server { return slices.Concat(c.masters, c.tabletServers) }

// KDC returns the key distribution center, or nil without Options.Kerberos.
func (c *Cluster) KDC() *KDC { return c.kdc }

// Version returns Kudu's version, such as "1.18.1".
func (c *Cluster) Version() string { return c.programs.version }

// AtLeast reports whether Kudu has the given version or a later one.
func (c *Cluster) AtLeast(version string) bool { return c.programs.atLeast(version) }

// CLI runs Kudu's own tool and returns its standard output. Pass DirectMasters where the tool wants
// master addresses.
func (c *Cluster) CLI(ctx context.Context, args ...string) (string, error) {
	return child.Output(c.programs.command(ctx, "kudu", slices.Concat(args, c.kdc.toolFlags())...))
}

// Close kills the servers and removes their data.
func (c *Cluster) Close() error { return c.closeOnce() }

func (c *Cluster) close() error {
	var err error
	for _, s := range c.Servers() {
		err = errors.Join(err, s.close())
	}
	if c.kdc != nil {
		err = errors.Join(err, c.kdc.close())
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
