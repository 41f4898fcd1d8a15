package raftcluster

import (
	"maps"
	"slices"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/datadir"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

func (n *Node) layout() *layout.Layout {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.record.Layout
}

// updateRecord applies a change, brings the peers in line, and saves the record if it did change.
// Its maps and layout are shared with readers, so change must replace them, not write to them.
func (n *Node) updateRecord(change func(*datadir.Record) bool) {
	n.saving.Lock()
	defer n.saving.Unlock()
	if n.ctx.Err() != nil {
		return
	}
	n.mu.Lock()
	changed := change(&n.record)
	record := n.record
	n.matchPeers()
	n.mu.Unlock()
	if !changed {
		return
	}
	if err := n.dir.Save(record); err != nil {
		n.fail(err)
	}
	if record.Layout.Member(n.self.Identity) == nil {
		// Calls are still forwarded, so that requests in progress can finish.
		n.report(removedError(n.self.Name, n.config.DataDir))
	}
	n.announce()
}

func (n *Node) adoptLayout(next *layout.Layout, contacts ...transport.Contact) {
	if !n.isNews(next, contacts) {
		return
	}
	n.updateRecord(func(record *datadir.Record) bool {
		if next.Supersedes(record.Layout) {
			record.Layout = next
		}
		latest := map[string]transport.Contact{}
		for _, contact := range slices.AppendSeq(contacts, maps.Values(record.Contacts)) {
			if record.Layout.Member(contact.Identity) != nil && contact.Started > latest[contact.Identity].Started {
				latest[contact.Identity] = contact
			}
		}
		record.Contacts = latest
		return true
	})
}

func (n *Node) isNews(next *layout.Layout, contacts []transport.Contact) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return next.Supersedes(n.record.Layout) || slices.ContainsFunc(contacts, func(contact transport.Contact) bool {
		return n.record.Layout.Member(contact.Identity) != nil && contact.Started > n.record.Contacts[contact.Identity].Started
	})
}
