// Package datadir keeps a node's data directory: its lock, its format version and its record.
package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	recordFile = "node.json"
	groupsDir  = "groups"
	trashDir   = "trash"
)

// Charter is what is fixed when a cluster is founded.
type Charter struct {
	Cluster string         `json:"cluster"`
	Peers   []string       `json:"peers,omitempty"`
	Layout  *layout.Layout `json:"layout"`
}

// Record is what a node knows before any group has a leader.
type Record struct {
	// Version is the cluster's, as of the last Save. A build that does not know it refuses the directory.
	Version    int                          `json:"version"`
	Self       transport.Contact            `json:"self"`
	Charter    *Charter                     `json:"charter,omitempty"` // nil until the node has founded or joined a cluster
	Layout     *layout.Layout               `json:"layout,omitempty"`
	Contacts   map[string]transport.Contact `json:"contacts,omitempty"`
	Recovering bool                         `json:"recovering,omitempty"`
}

// Dir is a locked data directory.
type Dir struct {
	Path string
	lock *flock.Flock
}

// NewID returns a random identity for a node or a cluster.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Open makes the directory if need be, locks it and reads its record. A new one has a new identity.
func Open(path string) (*Dir, Record, error) {
	if err := os.MkdirAll(filepath.Join(path, groupsDir), 0o700); err != nil {
		return nil, Record{}, fmt.Errorf("making the data directory: %w", err)
	}
	d := &Dir{Path: path, lock: flock.New(filepath.Join(path, "lock"))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, Record{}, fmt.Errorf("locking the data directory: %w", err)
	} else if !locked {
		return nil, Record{}, fmt.Errorf("data directory %s is in use by another gateway: stop that one, or choose another --data-dir", path)
	}
	record, err := d.read()
	if err == nil {
		err = os.RemoveAll(filepath.Join(path, trashDir))
	}
	if err != nil {
		return nil, Record{}, errors.Join(fmt.Errorf("data directory %s: %w", path, err), d.Close())
	}
	return d, record, nil
}

// Exists reports whether a node has ever run in path.
func Exists(path string) bool {
	_, err := os.Stat(filepath.Join(path, recordFile))
	return err == nil
}

func (d *Dir) read() (Record, error) {
	text, err := os.ReadFile(filepath.Join(d.Path, recordFile))
	if errors.Is(err, os.ErrNotExist) {
		if groups, _ := os.ReadDir(filepath.Join(d.Path, groupsDir)); len(groups) > 0 {
			return Record{}, fmt.Errorf("it holds logs but no %s: put that file back, or empty the directory", recordFile)
		}
		return Record{Self: transport.Contact{Identity: NewID()}}, nil
	}
	if err != nil {
		return Record{}, err
	}
	// The version comes first: another one may give the other fields other types.
	var head struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(text, &head) == nil && (head.Version < 1 || head.Version > layout.LatestVersion) {
		return Record{}, fmt.Errorf("it has format version %d, and this gateway reads up to version %d: run the gateway version that wrote it", head.Version, layout.LatestVersion)
	}
	var record Record
	if err := json.Unmarshal(text, &record); err != nil {
		return Record{}, fmt.Errorf("%s is damaged: %w", recordFile, err)
	}
	if record.Self.Identity == "" || (record.Charter != nil && (record.Layout == nil || record.Charter.Layout == nil)) {
		return Record{}, fmt.Errorf("%s is damaged: a field is missing", recordFile)
	}
	return record, nil
}

// Save replaces the record, all or nothing.
func (d *Dir) Save(record Record) error {
	if err := d.save(record); err != nil {
		return fmt.Errorf("writing to the data directory (if its disk is full, make room and start again): %w", err)
	}
	return nil
}

func (d *Dir) save(record Record) error {
	record.Version = record.Layout.FormatVersion()
	text, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(d.Path, recordFile)
	if err := os.WriteFile(path+".tmp", text, 0o600); err != nil {
		return err
	}
	if err := syncPath(path + ".tmp"); err != nil {
		return err
	}
	if err := os.Rename(path+".tmp", path); err != nil {
		return err
	}
	return syncPath(d.Path)
}

// Group returns the directory of a group's replica.
func (d *Dir) Group(group int) string {
	return filepath.Join(d.Path, groupsDir, layout.GroupName(group))
}

// HasGroup reports whether there is a replica of the group.
func (d *Dir) HasGroup(group int) bool {
	_, err := os.Stat(d.Group(group))
	return !errors.Is(err, os.ErrNotExist)
}

// SyncGroup makes the names of a new replica's files durable, which their own syncs do not.
func (d *Dir) SyncGroup(group int) error {
	return errors.Join(syncPath(d.Group(group)), syncPath(filepath.Join(d.Path, groupsDir)))
}

// RemoveGroup deletes a replica. A crash leaves all of it or none.
func (d *Dir) RemoveGroup(group int) error {
	trash := filepath.Join(d.Path, trashDir, layout.GroupName(group))
	if err := os.MkdirAll(filepath.Dir(trash), 0o700); err != nil {
		return err
	}
	if err := os.Rename(d.Group(group), trash); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}

// CopyGroup replaces a replica with the one in another directory.
func (d *Dir) CopyGroup(group int, from *Dir) error {
	copied := filepath.Join(d.Path, "incoming")
	if err := errors.Join(os.RemoveAll(copied), os.CopyFS(copied, os.DirFS(from.Group(group)))); err != nil {
		return err
	}
	err := filepath.WalkDir(copied, func(path string, _ os.DirEntry, err error) error {
		return errors.Join(err, syncPath(path))
	})
	if err != nil {
		return err
	}
	if err := d.RemoveGroup(group); err != nil {
		return err
	}
	return os.Rename(copied, d.Group(group))
}

// Close unlocks the directory.
func (d *Dir) Close() error { return d.lock.Close() }

func syncPath(path string) error {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
