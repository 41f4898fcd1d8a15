package raftcluster

import (
	"context"
	"encoding/json"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	actionSync      = "sync"
	actionWrite     = "write"
	actionAdmit     = "admit"
	actionMakeVoter = "seat" // the value is part of the protocol
	actionDrain     = "drain"
	actionUndrain   = "undrain"
	actionRemove    = "remove"
)

// question is a request to the coordinator. Each may be sent twice.
type question struct {
	Action     string             `json:"action"`
	Write      *write             `json:"write,omitempty"`
	IfRevision uint64             `json:"if_version,omitempty"`
	Applicant  *transport.Contact `json:"applicant,omitempty"`
	Identity   string             `json:"identity,omitempty"`
	Group      int                `json:"group,omitempty"`
}

type answer struct {
	Revision uint64         `json:"revision"` // of the store
	Conflict bool           `json:"conflict,omitempty"`
	Refusal  *api.Finding   `json:"refusal,omitempty"`
	Layout   *layout.Layout `json:"layout"`
}

func (n *Node) askCoordinator(ctx context.Context, q question) (answer, error) {
	if err := n.awaitFounding(ctx); err != nil {
		return answer{}, err
	}
	body, err := json.Marshal(q)
	if err == nil {
		body, err = n.callOwner(ctx, n.slots[layout.Control], body)
	}
	var a answer
	if err == nil {
		err = json.Unmarshal(body, &a)
	}
	if err == nil && a.Layout != nil {
		n.adoptLayout(a.Layout)
	}
	return a, err
}
