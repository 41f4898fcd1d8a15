package raftcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

// The doctor's words. Every remedy says what to type.

// plainly says why an address gave no answer, without the layers that the error came through.
func plainly(cause error) string {
	if errno, is := errors.AsType[syscall.Errno](cause); is {
		return errno.Error()
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		return "no answer in time: it may be paused, overloaded or behind a firewall"
	}
	return cause.Error()
}

func stillStarting(name string) api.Finding {
	return api.Finding{
		Code: api.FindingNotFounded, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("Node %s has only just started, and is looking for its cluster.", name),
		Remedy:  "Run `gateway cluster doctor` again in a few seconds.",
	}
}

func incompatible(name, address string, cause error) api.Finding {
	return api.Finding{
		Code: api.FindingIncompatible, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("The handshake with %s fails (%v).", address, cause),
		Remedy: "Check that this is the node's --cluster-listen port and not its HTTP port, that neither node needs an upgrade (`gateway version`), " +
			"and that both have the same --cluster-tls-ca and an unexpired certificate signed by it.",
	}
}

func silentPeer(peer greeting) api.Finding {
	if errors.Is(peer.err, transport.ErrIncompatible) {
		return incompatible("", peer.dialed, peer.err)
	}
	return api.Finding{
		Code: api.FindingUnreachable, Severity: api.SeverityError,
		Problem: fmt.Sprintf("This node cannot found or join a cluster until %s answers (%v).", peer.dialed, plainly(peer.err)),
		Remedy:  fmt.Sprintf("Start the node there with `gateway serve --cluster-listen %s ...`, or correct the address in --peers or --join.", peer.dialed),
	}
}

func badAdvertise(node transport.Contact, cause error) api.Finding {
	if errors.Is(cause, transport.ErrIncompatible) {
		return incompatible(node.Name, node.Address, cause)
	}
	return api.Finding{
		Code: api.FindingUnreachable, Severity: api.SeverityError, Node: node.Name,
		Problem: fmt.Sprintf("Node %s advertises %s, but cannot be reached there (%v).", node.Name, node.Address, plainly(cause)),
		Remedy:  fmt.Sprintf("Restart %s with `--advertise HOST:PORT` set to where the other nodes reach its --cluster-listen port.", node.Name),
	}
}

func absentMember(observer string, member layout.Member, address string, cause error, removable bool) api.Finding {
	finding := api.Finding{
		Code: api.FindingUnreachable, Node: member.Name,
		Problem: fmt.Sprintf("Node %s cannot reach %s at %s (%v).", observer, member.Name, address, plainly(cause)),
		Remedy:  fmt.Sprintf("Start %s. If it runs, check its --advertise and the network.", member.Name),
	}
	if removable {
		finding.Remedy += fmt.Sprintf(" If it is gone for good, run `gateway cluster remove %s`.", member.Name)
	}
	switch stranger := new(transport.StrangerError); {
	case errors.Is(cause, transport.ErrIncompatible):
		finding = incompatible(member.Name, address, cause)
	case !errors.As(cause, &stranger):
	case stranger.Hello.Cluster == "":
		finding.Code = api.FindingNotJoined
		finding.Problem = fmt.Sprintf("In the place of %s, at %s, runs a node with an empty data directory that has not been let in yet.", member.Name, address)
		finding.Remedy = "If this lasts, ask that node why: `gateway cluster doctor --url " + stranger.Hello.URL + "`."
	case stranger.Hello.Name == member.Name || stranger.Hello.Cluster != stranger.Expected:
		finding = foreignMember(stranger.Hello)
	}
	finding.Severity = api.SeverityWarning
	return finding
}

func foreignMember(node transport.Hello) api.Finding {
	return api.Finding{
		Code: api.FindingForeignData, Severity: api.SeverityWarning, Node: node.Name,
		Problem: fmt.Sprintf("Node %s at %s runs on a data directory from another cluster (%s).", node.Name, node.Address, node.Cluster),
		Remedy:  fmt.Sprintf("Stop %s and give it its own --data-dir back, or start it on an empty one with `--join ADDRESS` of a member.", node.Name),
	}
}

func foreignPeer(node transport.Hello) api.Finding {
	return api.Finding{
		Code: api.FindingForeignData, Severity: api.SeverityError, Node: node.Name,
		Problem: fmt.Sprintf("Node %s has a data directory from cluster %s, which these --peers did not found.", node.Name, node.Cluster),
		Remedy: fmt.Sprintf("To found a new cluster, restart %s with an empty --data-dir. To enter that one instead, restart this node with `--join %s`.",
			node.Name, node.Address),
	}
}

func foreignSelf(self transport.Hello, dataDir string, seed greeting) api.Finding {
	finding := api.Finding{
		Code: api.FindingForeignData, Severity: api.SeverityError, Node: self.Name,
		Problem: fmt.Sprintf("Node %s was told to be with %s, but its data directory %s is from another cluster (%s).", self.Name, seed.dialed, dataDir, self.Cluster),
		Remedy: fmt.Sprintf("If that cluster is no longer needed, restart %s with an empty --data-dir. To keep it, start the other nodes empty with `--join %s`.",
			self.Name, self.Address),
	}
	if seed.Cluster != "" {
		// The others hold data too, so never suggest emptying them.
		finding.Remedy = fmt.Sprintf("Compare with `gateway cluster status --url %s`. If that is the cluster you want, "+
			"restart %s with its own --data-dir, or with an empty one.", seed.URL, self.Name)
	}
	return finding
}

func perhapsLeftOver(name, cluster, dataDir string) api.Finding {
	return api.Finding{
		Code: api.FindingForeignData, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("Node %s holds data of cluster %s, and the other nodes at that cluster's addresses do not.", name, cluster),
		Remedy:  fmt.Sprintf("If %s is only left over from an earlier cluster, restart %s with an empty --data-dir.", dataDir, name),
	}
}

func foundingFlags(node transport.Hello) string {
	if len(node.Peers) == 0 {
		return "no --peers"
	}
	return fmt.Sprintf("--peers %s --partitions %d", strings.Join(node.Peers, ","), node.Partitions)
}

// differentPeers suggests the longer list: the shorter one has most likely left a founder out.
func differentPeers(self, other transport.Hello) api.Finding {
	suggested := self
	if len(other.Peers) > len(self.Peers) {
		suggested = other
	}
	return api.Finding{
		Code: api.FindingPeersDiffer, Severity: api.SeverityError, Node: other.Name,
		Problem: fmt.Sprintf("Node %s was started with %s, but %s with %s.", other.Name, foundingFlags(other), self.Name, foundingFlags(self)),
		Remedy:  fmt.Sprintf("Restart the founding nodes with the same settings, such as `%s`.", foundingFlags(suggested)),
	}
}

func duplicateID(name, first, second string) api.Finding {
	return api.Finding{
		Code: api.FindingDuplicateNodeID, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("The nodes at %s and %s both have the node id %s.", first, second, name),
		Remedy:  fmt.Sprintf("Restart the one at %s with another `--node-id`. If it is meant to replace the other, stop the other.", second),
	}
}

func duplicateIdentity(name, first, second string) api.Finding {
	return api.Finding{
		Code: api.FindingDuplicateNodeID, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("%s and %s are the same node, or run on copies of one data directory.", first, second),
		Remedy:  "List each node once in `--peers`, and start each on an empty --data-dir of its own.",
	}
}

func notJoined(name, address string, cause error) api.Finding {
	return api.Finding{
		Code: api.FindingNotJoined, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("Node %s could not join through %s (%v).", name, address, cause),
		Remedy:  "Give `--join` the cluster address of a node that is a member already, or run `gateway cluster doctor` against that node.",
	}
}

func lostMajority(groups, missing []string, survivor, dataDir string) api.Finding {
	return api.Finding{
		Code: api.FindingLostMajority, Severity: api.SeverityError,
		Problem: fmt.Sprintf("No leader can be elected for %s: without %s there is no majority.", strings.Join(groups, ", "), strings.Join(missing, ", ")),
		Remedy: fmt.Sprintf("Start those nodes with their data directories. If they are gone for good, stop all nodes and run "+
			"`gateway cluster recover --data-dir %s` on %s; it says first what may be lost.", dataDir, survivor),
	}
}

func noLeader(groups []string) api.Finding {
	return api.Finding{
		Code: api.FindingNoLeader, Severity: api.SeverityError,
		Problem: fmt.Sprintf("A majority answers, but has not elected a leader for %s yet.", strings.Join(groups, ", ")),
		Remedy:  "Run `gateway cluster doctor` again in a few seconds. If this lasts, look for a stalled disk or a starved CPU.",
	}
}

func damagedData(name, dataDir string, damage error) api.Finding {
	return api.Finding{
		Code: api.FindingDamagedData, Severity: api.SeverityError, Node: name,
		Problem: fmt.Sprintf("On node %s, %v. It takes a new copy of everything as soon as the other nodes have a majority without it.", name, damage),
		Remedy: fmt.Sprintf("Start the other nodes. If they are damaged or gone too, stop all nodes and run `gateway cluster recover --data-dir %s`, "+
			"with --include for their data directories; it says first what may be lost.", dataDir),
	}
}

func unsureReplicas(names, missing []string, survivor, dataDir string) api.Finding {
	return api.Finding{
		Code: api.FindingLostMajority, Severity: api.SeverityError,
		Problem: fmt.Sprintf("The log of %s has a torn end, as after a power cut. It may lack an acknowledged entry, so it does not vote before it has compared with %s.",
			strings.Join(names, ", "), strings.Join(missing, ", ")),
		Remedy: lostMajority(nil, nil, survivor, dataDir).Remedy,
	}
}

func oldVersion(used, highest int, behind []string) api.Finding {
	return api.Finding{
		Code: api.FindingOldVersion, Severity: api.SeverityWarning,
		Problem: fmt.Sprintf("An upgrade is unfinished. The cluster uses format version %d, and does without all that needs version %d, because of %s.",
			used, highest, strings.Join(behind, ", ")),
		Remedy: "Restart those nodes with the new program, one at a time. If one is gone for good, run `gateway cluster remove NODE`.",
	}
}

func lowDisk(shortage Shortage) api.Finding {
	finding := api.Finding{
		Code: api.FindingLowDisk, Severity: api.SeverityError, Node: shortage.node,
		Problem: fmt.Sprintf("Streams with a backlog are refused: %s.", shortage),
		Remedy:  "Find the streams that do not move with `gateway stream list`, and mend or delete them. Or make room on the volume, or raise --max-disk.",
	}
	if shortage.Level == DiskFull {
		finding.Problem = fmt.Sprintf("All records are refused: %s.", shortage)
	}
	return finding
}
