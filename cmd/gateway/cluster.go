package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const handoverTime = 2 * time.Second

func newClusterCommand() *cobra.Command {
	r := &remote{}
	return r.parent("cluster", "Show, rearrange and repair the cluster",
		r.clusterStatus(), r.clusterTransfer(),
		r.nodeChange("drain", "Move both roles and all partitions off a node", "Drained", (*client.Client).Drain),
		r.nodeChange("undrain", "Let a drained node own partitions again", "Undrained", (*client.Client).Undrain),
		r.nodeChange("remove", "Take a node out of the cluster for good, and replace its replicas", "Removed", (*client.Client).Remove),
		r.clusterDoctor(), r.clusterRecover())
}

func (r *remote) clusterStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the nodes, their roles and the partitions; works without a quorum", Args: argumentCount(0, 0),
		RunE: r.run(func(ctx context.Context, _ []string) error {
			cluster, err := r.settledCluster(ctx)
			if err != nil {
				return err
			}
			return show(&r.printer, cluster, func() { r.clusterTables(cluster) })
		}),
	}
}

// settledCluster lets a handover end, during which a partition has no owner.
func (r *remote) settledCluster(ctx context.Context) (api.Cluster, error) {
	for deadline := time.Now().Add(handoverTime); ; time.Sleep(handoverTime / 20) {
		cluster, err := r.Cluster(ctx)
		if err != nil || cluster.Quorum || time.Now().After(deadline) {
			return cluster, err
		}
	}
}

// showChange says what was done, and shows the cluster as it now is.
func (r *remote) showChange(ctx context.Context, describe func(api.Cluster) string) error {
	cluster, err := r.settledCluster(ctx)
	done := describe(cluster)
	if err != nil {
		// The change is made, and may have ended the node that was asked.
		return show(&r.printer, map[string]string{"result": done}, func() { r.linef("%s", done) })
	}
	return show(&r.printer, cluster, func() {
		r.linef("%s", done)
		r.linef("")
		r.clusterTables(cluster)
	})
}

func (r *remote) clusterTables(cluster api.Cluster) {
	r.nodeTable(cluster.Nodes)
	r.linef("")
	r.partitionTable(cluster.Partitions)
	if slices.ContainsFunc(cluster.Nodes, func(node api.Node) bool { return node.Version > cluster.Version }) {
		r.linef("")
		r.linef("The cluster uses format version %d until every node answers with a higher one: %s.", cluster.Version, nodeVersions(cluster.Nodes))
	}
	if !cluster.Quorum {
		r.linef("")
		r.linef("Node %s sees no quorum. `gateway cluster doctor` says why.", cluster.Node)
	}
}

func nodeVersions(nodes []api.Node) string {
	var texts []string
	for _, node := range nodes {
		if isDown(node) {
			texts = append(texts, node.ID+" does not answer")
		} else {
			texts = append(texts, fmt.Sprintf("%s knows %d", node.ID, node.Version))
		}
	}
	return strings.Join(texts, ", ")
}

func isDown(node api.Node) bool {
	return node.State == api.NodeUnreachable || node.State == api.NodeLeaving && !node.Reachable
}

// nodeState adds what a single state hides.
func nodeState(node api.Node) string {
	switch {
	case node.State == api.NodeLeaving && !node.Reachable:
		return node.State + ", " + api.NodeUnreachable
	case node.State == api.NodeUnreachable && node.Drained:
		return node.State + ", " + api.NodeDrained
	}
	return node.State
}

func (r *remote) nodeTable(nodes []api.Node) {
	var rows [][]string
	for _, node := range nodes {
		var owns []string
		for _, partition := range node.Owns {
			owns = append(owns, strconv.Itoa(partition))
		}
		lag, disk := strconv.FormatUint(node.Lag, 10), "?"
		if isDown(node) {
			lag = "?"
		}
		if d := node.Disk; d.LimitBytes > 0 {
			disk = fmt.Sprintf("%d%% %s", 100*d.UsedBytes/d.LimitBytes, d.State)
		}
		rows = append(rows, []string{
			node.ID, nodeState(node), yesOrDash(node.Primary), yesOrDash(node.Coordinator), orDash(strings.Join(owns, ",")),
			lag, disk, node.Address, orDash(node.URL),
		})
	}
	r.table([]string{"Node", "State", "Primary", "Coordinator", "Owns", "Lag", "Disk", "Address", "URL"}, rows, "No nodes yet.")
}

func (r *remote) partitionTable(partitions []api.Partition) {
	var rows [][]string
	for _, partition := range partitions {
		var lags []string
		for _, replica := range partition.Replicas {
			text := "?"
			if lag, answered := partition.Lag[replica]; answered {
				text = strconv.FormatUint(lag, 10)
			}
			lags = append(lags, text)
		}
		rows = append(rows, []string{
			strconv.Itoa(partition.ID), orDash(partition.Owner), strings.Join(partition.Replicas, ","),
			strings.Join(lags, ","), strconv.FormatUint(partition.Term, 10),
		})
	}
	r.table([]string{"Partition", "Owner", "Replicas", "Lag", "Term"}, rows, "No partitions yet.")
}

func (r *remote) clusterTransfer() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use: "transfer primary|coordinator|partition N", Short: "Hand a role to another node", Args: argumentCount(1, 2),
		ValidArgs: []string{api.RolePrimary, api.RoleCoordinator, api.RolePartition},
		Example:   "  gateway cluster transfer primary\n  gateway cluster transfer partition 2 --to n3",
		RunE: r.run(func(ctx context.Context, args []string) error {
			transfer, err := parseTransfer(args, to)
			if err != nil {
				return err
			}
			if err := r.Transfer(ctx, transfer); err != nil {
				return err
			}
			return r.showChange(ctx, func(cluster api.Cluster) string {
				return fmt.Sprintf("Transferred %s to %s.", strings.Join(args, " "), cmp.Or(to, holderOf(transfer, cluster), "another node"))
			})
		}),
	}
	command.Flags().StringVar(&to, "to", "", "the `NODE` that takes the role (default: any other)")
	return command
}

func holderOf(transfer api.Transfer, cluster api.Cluster) string {
	switch transfer.Role {
	case api.RolePrimary:
		return cluster.Primary
	case api.RoleCoordinator:
		return cluster.Coordinator
	}
	for _, partition := range cluster.Partitions {
		if partition.ID == *transfer.Partition {
			return partition.Owner
		}
	}
	return ""
}

func parseTransfer(args []string, to string) (api.Transfer, error) {
	transfer := api.Transfer{Role: args[0], To: to}
	if err := stream.OneOf("the role", transfer.Role, api.RolePrimary, api.RoleCoordinator, api.RolePartition); err != nil {
		return transfer, err
	}
	if transfer.Role != api.RolePartition {
		if len(args) > 1 {
			return transfer, fmt.Errorf("to choose the node, write `transfer %s --to %s`", args[0], args[1])
		}
		return transfer, nil
	}
	partition, err := strconv.Atoi(args[len(args)-1])
	if err != nil {
		return transfer, errors.New("give the partition's number, as in `transfer partition 2`")
	}
	transfer.Partition = &partition
	return transfer, nil
}

func (r *remote) nodeChange(verb, short, done string, change func(*client.Client, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NODE", Short: short, Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			if err := change(r.Client, ctx, args[0]); err != nil {
				return err
			}
			return r.showChange(ctx, func(api.Cluster) string { return done + " " + args[0] + "." })
		}),
	}
}
