package api

import "github.com/kudugateway/kudu-gateway/internal/stream"

// Cluster is one node's view of the cluster. It is given without a quorum too.
type Cluster struct {
	ID          string        `json:"id"`          // empty until the node has founded or joined a cluster
	Node        string        `json:"node"`        // the node that answered
	Quorum      bool          `json:"quorum"`      // there is a coordinator, and every partition has an owner
	Coordinator string        `json:"coordinator"` // empty while there is none
	Primary     string        `json:"primary"`     // empty while there is none
	Version     int           `json:"version"`     // the format version in use
	Nodes       []Node        `json:"nodes"`
	Partitions  []Partition   `json:"partitions"`
	Requests    stream.Budget `json:"request_memory,omitzero"` // of the node that answered
}

// The states of a node.
const (
	NodeUp          = "up"
	NodeJoining     = "joining"  // not yet a member, or still catching up after a start
	NodeDraining    = "draining" // asked to drain, and still holds a role or a partition
	NodeDrained     = "drained"
	NodeLeaving     = "leaving" // being removed
	NodeUnreachable = "unreachable"
)

// Node is a member of the cluster.
type Node struct {
	ID          string `json:"id"`
	Address     string `json:"address"`       // its advertised cluster address
	URL         string `json:"url,omitempty"` // its HTTP API
	State       string `json:"state"`
	Reachable   bool   `json:"reachable"` // it answered, whatever its state
	Drained     bool   `json:"drained"`   // it was asked to drain, whatever its state
	Primary     bool   `json:"primary"`
	Coordinator bool   `json:"coordinator"`
	Voter       bool   `json:"voter"` // votes in the coordinator's election
	Owns        []int  `json:"owns"`  // partitions
	Lag         uint64 `json:"lag"`   // most log entries that any of its replicas is behind
	// Version is the highest format version that it knew when it last answered. 0: it has not answered.
	Version int  `json:"version,omitempty"`
	Disk    Disk `json:"disk,omitzero"` // absent for a node that does not answer
}

// The states of a disk.
const (
	DiskOK    = "ok"
	DiskTight = "tight" // streams with a backlog on disk are refused
	DiskFull  = "full"  // all streams are
)

// Disk says how much room a node has for its data directory.
type Disk struct {
	State       string `json:"state"`
	UsedBytes   int64  `json:"used_bytes"`
	LimitBytes  int64  `json:"limit_bytes"` // --max-disk
	FreeBytes   int64  `json:"free_bytes"`  // on its volume
	VolumeBytes int64  `json:"volume_bytes"`
}

// Partition says where a partition's log is kept.
type Partition struct {
	ID       int               `json:"id"`
	Owner    string            `json:"owner"` // empty while there is none
	Replicas []string          `json:"replicas"`
	Term     uint64            `json:"term"`          // rises with every election
	Lag      map[string]uint64 `json:"lag,omitempty"` // log entries behind, for each replica that answered
}

// The roles that can be transferred.
const (
	RolePrimary     = "primary"
	RoleCoordinator = "coordinator"
	RolePartition   = "partition"
)

// Transfer asks for a role to move to another node.
type Transfer struct {
	Role      string `json:"role"`
	Partition *int   `json:"partition,omitempty"` // required with RolePartition, refused otherwise
	To        string `json:"to,omitempty"`        // empty: any other node
}

// The severities of a finding.
const (
	SeverityError   = "error"   // records are refused, or do not move
	SeverityWarning = "warning" // they move
	SeverityNote    = "note"    // nothing is wrong, as when an admin has paused a stream
)

// The codes of findings.
const (
	FindingLostMajority     = "lost_majority"
	FindingNoLeader         = "no_leader"
	FindingNotFounded       = "not_founded"
	FindingNotJoined        = "not_joined"
	FindingPeersDiffer      = "peers_differ"
	FindingForeignData      = "foreign_data_directory"
	FindingUnreachable      = "unreachable_address"
	FindingDuplicateNodeID  = "duplicate_node_id"
	FindingIncompatible     = "incompatible_node"
	FindingDamagedData      = "damaged_data"
	FindingLowDisk          = "low_disk"
	FindingKuduUnreachable  = "kudu_unreachable"
	FindingNoTabletServer   = "no_tablet_server"
	FindingOldVersion       = "old_version"
	FindingUnreadableStream = "unreadable_stream"
	FindingUnknownStream    = "unknown_stream"
)

// Findings answers GET /v1/cluster/doctor.
type Findings struct {
	Findings []Finding `json:"findings"`
}

// Finding is one thing that the doctor found wrong.
type Finding struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Node     string `json:"node,omitempty"` // the node concerned, if one is
	Stream   string `json:"stream,omitempty"`
	Table    string `json:"table,omitempty"` // which of a stream's many tables
	Problem  string `json:"problem"`
	Remedy   string `json:"remedy"` // what to do next; commands stand in backquotes
}
