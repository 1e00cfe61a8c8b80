package draft

import (
	"context"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/engine/catchup"
	"caravan/internal/engine/fleet"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

const catchUp = "run `caravan catch-up`"

// compareRecords adds a loss for whatever shows that the store is older than the nodes, as it is after a restore.
// What the store does not know may be all that is left of the cluster.
func (d *Drafter) compareRecords(ctx context.Context, record store.Cluster, p *Proposal) error {
	kind := wire.KindOf(p.request.Kind)
	if kind.Planning == wire.PlanScripts || record.Provider == "" {
		return nil
	}
	f, err := d.fleets.Open(ctx, record.UID)
	if err != nil {
		return err
	}
	newest, answered := newestNote(ctx, f, p.Plan.Live)
	if newest > record.Revision {
		cause := fmt.Sprintf("the nodes are at revision %d, and the records only at %d", newest, record.Revision)
		p.addLoss(wire.Loss{Cause: cause, Fix: catchUp})
	}
	if kind.Deletes() {
		return nil
	}
	isUnconfirmed := record.Revision > 0 && record.UnconfirmedRevision == record.Revision && !answered
	if isUnconfirmed && p.Plan.Revises() && !kind.ReplacesData() {
		cause := "no node has answered since the records were restored, and the nodes may have newer ones"
		p.addLoss(wire.Loss{Cause: cause, Fix: "bring a node back and " + catchUp})
	}

	leaving := p.Plan.Stale
	if p.Retry != nil {
		leaving = p.Retry.Releases()
	}
	restored, err := d.store.IsStuckByRestore(ctx, record)
	if err != nil {
		return err
	}
	isWayOut := p.Retry != nil || p.Plan.Settles
	if restored && isWayOut && record.Revision > 0 {
		p.notify("the stuck change may have got further than the restored records say, and a service may still run with its settings; " +
			"afterwards, run `caravan cluster restart " + record.Name + "`")
	}
	existing, err := d.listNodes(ctx, record)
	if err != nil {
		return err
	}
	var unknown []string
	for _, name := range leaving {
		node, onRecord := f.Nodes[name]
		mayHaveMovedOn := restored && !node.Released && slices.Contains(existing, name)
		if !onRecord || mayHaveMovedOn && mayRunServices(ctx, f, name) {
			unknown = append(unknown, name)
			cause := "the records are older than this node, which may be a member and have the only copy of the data"
			p.addLoss(wire.Loss{Node: name, Cause: cause, Fix: catchUp + " or restore a newer backup"})
		}
	}
	if len(unknown) > 0 && p.Plan.From.Cluster.IsProtected && p.Plan.To.Cluster.IsProtected {
		return problem.New("the cluster is protected, and has "+plan.Describe(unknown)+" that the records do not know", catchUp)
	}
	// A cluster that starts anew has a new list of members.
	if len(unknown) == 0 || kind.ReplacesData() {
		return nil
	}
	return d.checkUnrecorded(ctx, record.UID, p, unknown)
}

func (d *Drafter) checkUnrecorded(ctx context.Context, uid string, p *Proposal, nodes []string) error {
	staying := &p.Plan.From
	if p.Plan.Settles || p.Retry != nil && p.Retry.Forward() {
		staying = &p.Plan.To
	}
	// A plugin that fails must not bar a way out. The members are then unknown.
	live, _ := d.fleets.Survey(ctx, uid, staying, staying.Cluster.NodeNames())
	warnings, err := plan.CheckUnrecorded(staying, live, nodes)
	p.notify(warnings...)
	return err
}

// notify adds warnings that the preview shows and the finished change repeats.
func (p *Proposal) notify(warnings ...string) {
	if p.Retry != nil {
		p.Retry.Notices = append(p.Retry.Notices, warnings...)
		return
	}
	p.Plan.Notices = append(p.Plan.Notices, warnings...)
	p.Plan.Warnings = append(p.Plan.Warnings, warnings...)
}

// newestNote returns the highest revision that a node has been told of. It asks the holders that a survey has not.
func newestNote(ctx context.Context, f *fleet.Fleet, live plan.Survey) (revision int, answered bool) {
	const silent = -1
	ctx, cancel := context.WithTimeout(ctx, catchup.NoteTimeout)
	defer cancel()
	revisions := fanout.Regardless(wire.BatchSize, catchup.Holders(f.Nodes), func(holder store.Node) int {
		report, asked := live.Nodes[holder.Name]
		if report.Unreachable != "" {
			return silent
		}
		if asked {
			return report.NoteRevision
		}
		seen, err := f.Inspect(ctx, holder.Name, protocol.InspectRequest{Bare: true})
		if err != nil {
			return silent
		}
		return seen.NoteRevision
	})
	revision = slices.Max(append(revisions, silent))
	answered = revision != silent
	// Others have taken over if the holders on record have left.
	for _, report := range live.Nodes {
		revision = max(revision, report.NoteRevision)
	}
	return revision, answered
}

func mayRunServices(ctx context.Context, f *fleet.Fleet, name string) bool {
	seen, err := f.Inspect(ctx, name, protocol.InspectRequest{})
	return err != nil || len(seen.Services) > 0
}
