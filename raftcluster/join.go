package raftcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/datadir"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	joinTimeout = 10 * time.Second
	// A new node at another address takes over a member's id only after this long a silence.
	replaceAfter = 5 * time.Second
	// The doctor tells of a node that was turned away until it has stopped asking for this long.
	refusalMemory = 5 * time.Second
)

// admission answers a request to join: either the cluster, or the reasons why not.
type admission struct {
	Charter   *datadir.Charter             `json:"charter,omitempty"`
	Layout    *layout.Layout               `json:"layout,omitempty"`
	Contacts  map[string]transport.Contact `json:"contacts,omitempty"`
	Obstacles []api.Finding                `json:"obstacles,omitempty"`
}

type refusal struct {
	finding api.Finding
	at      time.Time
}

func (n *Node) join(address string) []api.Finding {
	ctx, cancel := context.WithTimeout(n.ctx, joinTimeout)
	defer cancel()
	client, err := n.dialer.Visit(ctx, address)
	if err != nil {
		return []api.Finding{silentPeer(greeting{dialed: address, err: err})}
	}
	defer client.Close()
	var a admission
	body, err := client.Call(ctx, transport.MethodJoin, 0)
	if err == nil {
		err = json.Unmarshal(body, &a)
	}
	if err != nil {
		return []api.Finding{notJoined(n.self.Name, address, err)}
	}
	if a.Charter != nil && a.Charter.Layout != nil && a.Layout != nil {
		n.settle(a)
	}
	return a.Obstacles
}

// sponsor takes a node's request to join to the coordinator.
func (n *Node) sponsor(ctx context.Context, applicant transport.Contact) admission {
	if v := n.view(); v.layout.Member(applicant.Identity) == nil {
		if v.owners[layout.Control] == "" {
			return admission{Obstacles: n.leaderFindings(v)}
		}
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		a, err := n.askCoordinator(ctx, question{Action: actionAdmit, Applicant: &applicant})
		if err != nil {
			return admission{Obstacles: []api.Finding{notJoined(applicant.Name, n.self.Address, err)}}
		}
		if a.Refusal != nil {
			return admission{Obstacles: []api.Finding{*a.Refusal}}
		}
	}
	v := n.view()
	contacts := map[string]transport.Contact{}
	maps.Copy(contacts, v.contacts)
	contacts[n.self.Identity] = n.self
	return admission{Charter: v.charter, Layout: v.layout, Contacts: contacts}
}

// admit adds a node, or puts it in the place of the wiped one whose id it has.
func (t *coordination) admit(ctx context.Context, applicant transport.Contact) (*api.Finding, error) {
	greeted := t.greet(ctx, []string{applicant.Address})[0]
	refused := checkGreeting(applicant, greeted)
	if refused == nil {
		t.refresh(ctx)
		err := t.revise(func(v *view, next *layout.Layout) (bool, error) {
			if next.Member(applicant.Identity) != nil {
				return false, nil
			}
			// The greeting checked this too, but the version may have risen since.
			if err := transport.CheckKnows(greeted.Knows, next.FormatVersion()); err != nil {
				refused = new(incompatible(applicant.Name, applicant.Address, err))
				return false, nil
			}
			refused = t.place(v, next, applicant)
			return refused == nil, nil
		}, applicant)
		if err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.refusals, func(name string, r refusal) bool { return name == applicant.Name || time.Since(r.at) > refusalMemory })
	if refused != nil {
		t.refusals[applicant.Name] = refusal{finding: *refused, at: time.Now()}
	}
	return refused, nil
}

func (t *coordination) place(v *view, next *layout.Layout, applicant transport.Contact) *api.Finding {
	if old := next.Named(applicant.Name); old != nil {
		if refused := mayReplace(v, *old, applicant); refused != nil {
			return refused
		}
		t.logger.Info("node replaces its former self", "peer", applicant.Name)
		next.Replace(old.Identity, applicant.Identity)
		return nil
	}
	t.logger.Info("node joins", "peer", applicant.Name)
	next.Members = append(next.Members, layout.Member{Identity: applicant.Identity, Name: applicant.Name})
	facts := v.facts(func(id string) bool { return id == applicant.Identity || v.up(id) })
	next.Repair(facts)
	next.Spread(facts)
	return nil
}

func mayReplace(v *view, old layout.Member, applicant transport.Contact) *api.Finding {
	address := v.contacts[old.Identity].Address
	if v.up(old.Identity) || (address != applicant.Address && time.Since(v.health[old.Identity].since) < replaceAfter) {
		finding := duplicateID(old.Name, address, applicant.Address)
		return &finding
	}
	// The old data directory may yet come back, and would be of no use once it is replaced.
	for number := range v.owners {
		if v.best(number).Has(old.Identity) && !v.hasMajority(number, old.Identity) {
			return &api.Finding{
				Code: api.FindingNotJoined, Severity: api.SeverityError, Node: old.Name,
				Problem: fmt.Sprintf("Node %s has a new data directory, and %s has no majority without the old one.", old.Name, layout.GroupName(number)),
				Remedy:  "Start the nodes that are down, or start this one with its old --data-dir. `gateway cluster doctor` on a member says more.",
			}
		}
	}
	return nil
}
