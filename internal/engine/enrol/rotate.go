package enrol

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/problem"
	"caravan/internal/secret/pki"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// Status describes the CA, and how far its rotation has come.
func (a *Authorities) Status(ctx context.Context) (wire.CAStatus, error) {
	if err := a.Refresh(ctx); err != nil {
		return wire.CAStatus{}, err
	}
	record := a.record.Load()
	behind, err := record.behind(ctx, a.store.Queries)
	return wire.CAStatus{
		Phase: record.Phase, ChangedAt: record.ChangedAt, Fingerprint: a.IssuerDigest(), Ends: a.Issuer().Certificate.NotAfter,
		Certificates: string(a.PEM()), Behind: behind,
	}, err
}

// Rotate takes one step, in one transaction. A step that has been taken may be asked for again.
func (a *Authorities) Rotate(ctx context.Context, request wire.CARequest) (wire.CAStatus, error) {
	if err := a.Refresh(ctx); err != nil {
		return wire.CAStatus{}, err
	}
	// No worker may be two steps behind.
	wait.Sleep(ctx, min(a.lag, a.lag-time.Since(a.record.Load().ChangedAt)))
	err := a.store.Write(ctx, rotationName, func(q store.Queries) error {
		before, err := readCARecord(ctx, q)
		if err != nil {
			return err
		}
		behind, err := before.behind(ctx, q)
		if err != nil {
			return err
		}
		after := before
		if err := after.step(request, behind); err != nil || after == before {
			return err
		}
		after.Origin = a.Origin()
		after.ChangedAt = time.Now().UTC()
		return after.save(ctx, q)
	})
	if err != nil {
		return wire.CAStatus{}, err
	}
	return a.Status(ctx)
}

func (r *caRecord) step(request wire.CARequest, behind []wire.NodeBehind) error {
	switch request.Step {
	case wire.CATrust:
		return r.trustNew(behind)
	case wire.CAIssue:
		return r.issue()
	case wire.CADrop:
		return r.drop(behind, request.LeaveBehind)
	case wire.CAReadmit:
		return r.readmit(behind)
	}
	steps := []string{wire.CATrust, wire.CAIssue, wire.CADrop, wire.CAReadmit}
	return problem.New("there is no step "+problem.Quote(request.Step), problem.Suggest(request.Step, steps))
}

func (r *caRecord) trustNew(behind []wire.NodeBehind) (err error) {
	switch {
	case r.Phase == wire.CATrust:
		return nil
	case r.Phase == wire.CAIssue:
		return problem.New("the last rotation has not ended", "end it with `caravan rotate ca drop`")
	case len(behind) > 0:
		return problem.New("the last rotation has left behind "+describeBehind(behind)+", and another would cut them off for good",
			"run `caravan rotate ca readmit`, or replace them")
	}
	r.Phase = wire.CATrust
	// Agents ask for a certificate by the name of its CA.
	r.Other, err = pki.NewAuthorityPair("Caravan " + store.ControlPlaneScope + " " + rand.Text()[:8])
	return err
}

func (r *caRecord) issue() error {
	if r.Phase == "" {
		return problem.New("there is no new CA", "begin with `caravan rotate ca trust`")
	}
	if r.Phase == wire.CATrust {
		r.Phase = wire.CAIssue
		r.Issuer, r.Other = r.Other, r.Issuer
	}
	return nil
}

func (r *caRecord) drop(behind []wire.NodeBehind, leaveBehind bool) error {
	switch {
	case r.Phase == wire.CATrust:
		return problem.New("the old CA still signs", "run `caravan rotate ca issue` first")
	case r.Phase == "" && r.Origin == "":
		return problem.New("there is no old CA", "begin with `caravan rotate ca trust`")
	case r.Phase == wire.CAIssue && len(behind) > 0 && !leaveBehind:
		return problem.New("this would cut off "+describeBehind(behind),
			"wait for them, or pass --leave-behind; `caravan rotate status` says why each has not moved")
	}
	r.Phase = ""
	if len(behind) == 0 {
		r.Other = pki.Pair{}
	}
	return nil
}

func (r *caRecord) readmit(behind []wire.NodeBehind) error {
	if r.Phase != wire.CAIssue && len(behind) == 0 {
		return problem.New("no node has been left behind", "")
	}
	r.Phase = wire.CAIssue
	return nil
}

// behind lists the nodes that are not known to have a certificate of the new CA, once that signs.
func (r *caRecord) behind(ctx context.Context, q store.Queries) (behind []wire.NodeBehind, _ error) {
	if r.Phase == wire.CATrust || r.Other == (pki.Pair{}) {
		return nil, nil
	}
	issuer, err := pki.LoadAuthority(r.Issuer)
	if err != nil {
		return nil, err
	}
	nodes, err := q.AllNodes(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	wanted := pki.Digest(issuer.Certificate)
	for _, node := range nodes {
		if node.Authority != wanted && !node.Released {
			behind = append(behind, wire.NodeBehind{Project: node.Project, Cluster: node.Cluster, Name: node.Name, Why: whyBehind(node)})
		}
	}
	slices.SortFunc(behind, func(a, b wire.NodeBehind) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name))
	})
	return behind, nil
}

func whyBehind(node store.Node) string {
	switch {
	case node.PublicKey == nil:
		return "it has not enrolled yet"
	case node.KeyState != store.KeyAccepted:
		return "its key is " + node.KeyState
	case node.AgentLevel < protocol.Level:
		return "its agent has to be replaced first, which a worker does when it can"
	}
	return "its agent has not called since"
}

func describeBehind(behind []wire.NodeBehind) string {
	var names []string
	for _, node := range behind {
		names = append(names, node.Name)
	}
	return wire.Abridge(strings.Join(names, ", "), 500)
}

// NoteAuthority records which CA's certificate a node has called with. It reports whether the node should get one of the new CA.
func (k *Keys) NoteAuthority(ctx context.Context, node store.Node, caDigest string) (shouldRenew bool, err error) {
	record := k.authorities.record.Load()
	if record.Origin != "" && node.Authority != caDigest {
		_, err = k.edit(ctx, node, func(node *store.Node) error {
			node.Authority = caDigest
			return nil
		})
	}
	return record.Phase == wire.CAIssue && caDigest != k.authorities.IssuerDigest(), err
}
