// Package kafkaauth follows a node's --kafka-credentials file, and turns its entries into options for a Kafka client.
//
// A stream names an entry and its own brokers, and a broker names further ones. Neither is trusted with the entry's
// secret: the file says where that may go, and every connection is held to it.
package kafkaauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kudugateway/kudu-gateway/internal/reload"
)

// ErrOutdated is why a client cannot connect once its entry has gained or lost its mechanism. A new client can.
var ErrOutdated = errors.New("the credentials have gained or lost their mechanism, which needs a new client")

// Credentials is the entries of the file. A nil one is a node without a file.
type Credentials struct {
	file *reload.Value[map[string]*entry]
}

// Load checks the file and those that it names, without using the network. An empty path gives nil.
func Load(path string, logger *slog.Logger) (*Credentials, error) {
	if path == "" {
		return nil, nil
	}
	file, err := reload.New(logger, func(contents [][]byte) (map[string]*entry, error) {
		return parse(contents[0], filepath.Dir(path), logger)
	}, path)
	if err != nil {
		return nil, fmt.Errorf("--kafka-credentials: %w", err)
	}
	return &Credentials{file: file}, nil
}

// Options returns what a client needs to reach the brokers with the named entry, or with no TLS or login if the name
// is empty. The client follows later changes to the file by itself, but for ErrOutdated. No error holds a secret.
func (c *Credentials) Options(name string, brokers []string) ([]kgo.Opt, error) {
	options := []kgo.Opt{kgo.SeedBrokers(brokers...)}
	if name == "" {
		return options, nil
	}
	first, err := c.find(name, brokers...)
	if err != nil {
		return nil, err
	}
	f := &follower{credentials: c, name: name, logsIn: first.login != nil}
	if f.logsIn {
		options = append(options, kgo.SASL(f))
	}
	return append(options, kgo.Dialer(f.dial)), nil
}

// find returns the entry as it is now, if it may go to all of the addresses.
func (c *Credentials) find(name string, addresses ...string) (*entry, error) {
	if c == nil {
		return nil, fmt.Errorf("the credentials %.64q are unknown, as this node has no --kafka-credentials file", name)
	}
	e := c.file.Get()[name]
	if e == nil {
		return nil, fmt.Errorf("this node's --kafka-credentials file has no entry named %.64q", name)
	}
	for _, address := range addresses {
		if !e.brokers.allow(address) {
			return nil, fmt.Errorf("the credentials %q are not meant for the broker %.300q; if they are, add it to their brokers in the --kafka-credentials file",
				name, address)
		}
	}
	return e, nil
}

// follower is one client's dialer and SASL mechanism. It looks its entry up at each use.
type follower struct {
	credentials *Credentials
	name        string
	logsIn      bool // franz-go fixes this when a client is made
}

func (f *follower) current(addresses ...string) (*entry, error) {
	e, err := f.credentials.find(f.name, addresses...)
	if err == nil && (e.login != nil) != f.logsIn {
		return nil, ErrOutdated
	}
	return e, err
}

func (f *follower) dial(ctx context.Context, _, address string) (net.Conn, error) {
	e, err := f.current(address)
	if err != nil {
		return nil, err
	}
	conn, err := e.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, follower: f, entry: e}, nil
}

// Name is empty if the entry has gone, and then the connection refuses to send it.
func (f *follower) Name() string {
	e, err := f.current()
	if err != nil {
		return ""
	}
	return e.login.Name()
}

func (f *follower) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	e, err := f.current(address)
	if err != nil {
		return nil, nil, err
	}
	return e.login.Authenticate(ctx, address)
}

// connection ends when the file changes, and franz-go then dials again. So an entry that is deleted stops working, and a
// new password never goes over a connection that was made under older rules, such as without TLS.
type connection struct {
	net.Conn
	follower *follower
	entry    *entry
}

func (c *connection) Write(data []byte) (int, error) {
	if now, _ := c.follower.current(); now != c.entry {
		_ = c.Close()
		return 0, fmt.Errorf("the --kafka-credentials file has changed: %w", net.ErrClosed)
	}
	return c.Conn.Write(data)
}
