package raftcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
)

// A cluster is upgraded one node at a time, so for a while its nodes run different builds. Each says in its reports
// which format version it knows. Once every member knows a higher one, the coordinator raises the cluster's version,
// which is part of the layout. Until then nobody may write, to a log, a snapshot or another node, what only that
// higher version can read. From then on a node that does not know it is refused, by the handshake and by its own
// data directory.

// LatestVersion is the highest format version that this build knows.
const LatestVersion = layout.LatestVersion

// ErrOldMembers means that the cluster's format version cannot rise as far as is needed.
var ErrOldMembers = errors.New("not every member has been upgraded")

// Version returns the format version that the cluster uses. It may be behind the coordinator's, which is safe: a
// version never falls, and every build reads all earlier ones.
func (n *Node) Version() int { return n.layout().FormatVersion() }

// RequireVersion returns nil once the cluster uses at least that version. ErrOldMembers names the nodes to upgrade.
func (n *Node) RequireVersion(ctx context.Context, version int) error {
	if n.Version() >= version {
		return nil
	}
	if err := n.awaitFounding(ctx); err != nil {
		return err
	}
	n.refresh(ctx)
	v := n.view()
	if behind := v.behind(version); len(behind) > 0 && v.layout.FormatVersion() < version {
		return fmt.Errorf("%w, so the cluster still uses version %d: upgrade %s", ErrOldMembers, v.layout.FormatVersion(), strings.Join(behind, ", "))
	}
	return n.await(ctx, "the coordinator to raise the format version", func(v *view) bool { return v.layout.FormatVersion() >= version })
}

// raiseVersion takes the cluster to the highest version that all its members know.
func (t *coordination) raiseVersion() {
	// An error ends the term, and the next coordinator tries again.
	_ = t.revise(func(v *view, next *layout.Layout) (bool, error) {
		for version := t.config.knows; version > next.FormatVersion(); version-- {
			if len(v.behind(version)) == 0 {
				t.logger.Info("the cluster's format version rises", "version", version)
				next.Version = version
				return true, nil
			}
		}
		return false, nil
	})
}

// versionFindings names the members that keep the cluster from a version that others know.
func (v *view) versionFindings() []api.Finding {
	highest := 0
	for _, member := range v.layout.Members {
		highest = max(highest, v.knows(member.Identity))
	}
	if behind := v.behind(highest); highest > v.layout.FormatVersion() && len(behind) > 0 {
		return []api.Finding{oldVersion(v.layout.FormatVersion(), highest, behind)}
	}
	return nil
}

// knows returns the highest version that a member knew when it last answered, or 0 if it never has.
func (v *view) knows(identity string) int {
	if last := v.health[identity].report; last != nil {
		return max(1, last.Knows)
	}
	return 0
}

// behind names the members that may not know a version. One that is down counts, whatever it last said,
// since it may come back with an older build.
func (v *view) behind(version int) (names []string) {
	for _, member := range v.layout.Members {
		if !v.up(member.Identity) {
			names = append(names, member.Name+" (not answering)")
		} else if v.knows(member.Identity) < version {
			names = append(names, member.Name)
		}
	}
	slices.Sort(names)
	return names
}
