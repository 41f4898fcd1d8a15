package raftcluster

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/disk"
)

// MinDisk is the least that --max-disk may be.
const MinDisk = 64 << 20

const (
	measureEvery = 200 * time.Millisecond
	// The volume is tight with less than this free, or a tenth of it if that is less, and full at half of that.
	volumeReserve = 1 << 30
)

// DiskLevel says how little room a node has left.
type DiskLevel int

// The levels. The last eighth of the limit is for what is under way, and for snapshots.
const (
	DiskRoomy DiskLevel = iota
	DiskTight           // from three quarters: backlogs must not grow, so that streams which keep up can go on
	DiskFull            // from seven eighths: nothing is accepted
)

var diskStates = [...]string{api.DiskOK, api.DiskTight, api.DiskFull}

func diskLevel(d api.Disk) DiskLevel {
	reserve := min(volumeReserve, d.VolumeBytes/10)
	switch {
	case d.LimitBytes == 0: // a node that does not say
	case d.UsedBytes >= d.LimitBytes/8*7 || d.FreeBytes < reserve/2:
		return DiskFull
	case d.UsedBytes >= d.LimitBytes/4*3 || d.FreeBytes < reserve:
		return DiskTight
	}
	return DiskRoomy
}

// Shortage is the node with the least room among a partition's replicas.
type Shortage struct {
	Level DiskLevel
	node  string
	disk  api.Disk
}

// State is the level, as the API names it.
func (s Shortage) State() string { return diskStates[s.Level] }

// String gives the cause.
func (s Shortage) String() string {
	if s.disk.UsedBytes >= s.disk.LimitBytes/4*3 {
		return fmt.Sprintf("node %s uses %s of its --max-disk of %s", s.node, humanize.IBytes(uint64(s.disk.UsedBytes)), humanize.IBytes(uint64(s.disk.LimitBytes)))
	}
	return fmt.Sprintf("the volume of node %s's data directory has only %s free", s.node, humanize.IBytes(uint64(s.disk.FreeBytes)))
}

// sizeLog keeps the log to a small part of the limit.
func (c *Config) sizeLog(volume int64) {
	c.MaxDisk = cmp.Or(c.MaxDisk, max(MinDisk, volume/2))
	c.segmentBytes = cmp.Or(c.segmentBytes, min(defaultSegmentBytes, c.MaxDisk>>8&^0xffff))
}

// snapshotBytes is how much a partition logs between two snapshots.
func (n *Node) snapshotBytes() int64 {
	return cmp.Or(n.config.snapshotBytes, min(defaultSnapshotBytes, n.config.MaxDisk/32/int64(n.Partitions())))
}

// Disk describes this node's data directory.
func (n *Node) Disk() api.Disk {
	d := api.Disk{LimitBytes: n.config.MaxDisk, VolumeBytes: n.volume.Load(), FreeBytes: n.free.Load()}
	if n.isFounded() {
		d.UsedBytes = n.replicas.Used()
	}
	d.State = diskStates[diskLevel(d)]
	return d
}

// Shortage says whether a partition's log has room to grow. A replica that is down does not count.
func (n *Node) Shortage(partition int) Shortage {
	own := n.ownShortage()
	if other := n.slots[partition+1].shortage.Load(); other != nil && other.Level > own.Level {
		return *other
	}
	return own
}

// WorstShortage is that of the partition with the least room.
func (n *Node) WorstShortage() (worst Shortage) {
	for partition := range n.Partitions() {
		if shortage := n.Shortage(partition); shortage.Level > worst.Level {
			worst = shortage
		}
	}
	return worst
}

func (n *Node) ownShortage() Shortage {
	d := n.Disk()
	return Shortage{Level: diskLevel(d), node: n.self.Name, disk: d}
}

func (n *Node) measureVolume() error {
	size, free, err := disk.Volume(n.config.DataDir)
	if err != nil {
		return fmt.Errorf("measuring the volume of the data directory: %w", err)
	}
	n.volume.Store(size)
	n.free.Store(free)
	return nil
}

func (n *Node) watchDisks() {
	var warned time.Time // the state flickers while a backlog is at its limit
	for level := DiskRoomy; n.sleep(n.ctx, nil, measureEvery); {
		_ = n.measureVolume() // the last figures stand, and writes say what is wrong
		own := n.ownShortage()
		if own.Level != level {
			level = own.Level
			n.announce()
		}
		if level != DiskRoomy && time.Since(warned) > time.Minute {
			warned = time.Now()
			n.logger.Warn("records are refused for lack of disk", "state", own.disk.State, "cause", own.String())
		}
		v := n.view()
		for _, s := range n.slots {
			s.shortage.Store(v.shortage(s.number, n.self.Identity))
		}
	}
}

func (v *view) shortage(number int, except string) *Shortage {
	worst := new(Shortage)
	for _, identity := range v.layout.Voters[number] {
		if identity == except || !v.up(identity) {
			continue
		}
		if d := v.health[identity].report.Disk; diskLevel(d) > worst.Level {
			*worst = Shortage{Level: diskLevel(d), node: v.name(identity), disk: d}
		}
	}
	return worst
}
