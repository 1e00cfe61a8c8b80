package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/links"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Preview says what a request would do, and changes nothing. It returns wire.ErrBusy while another change is under way.
func (d *Drafter) Preview(ctx context.Context, ref wire.ClusterRef, request wire.Request) (*wire.Preview, error) {
	preview, _, err := d.Foresee(ctx, ref, request)
	return preview, err
}

// Foresee is Preview, and also says what the cluster would offer others afterwards.
func (d *Drafter) Foresee(ctx context.Context, ref wire.ClusterRef, request wire.Request) (_ *wire.Preview, offer wire.Offer, _ error) {
	record, err := d.store.FindCluster(ctx, ref)
	if errors.Is(err, store.ErrNotFound) && request.Cluster != nil {
		record = changes.NewCluster(ref, request.Cluster)
	} else if err != nil {
		return nil, offer, err
	}
	if err := d.checkIdle(ctx, record, request); err != nil {
		return nil, offer, err
	}
	proposal, err := d.Propose(ctx, &record, request, nil)
	if err != nil {
		return nil, offer, err
	}
	// This comes second, as the plan lists a bad name among all else that is wrong with a cluster.
	if err := changes.CheckRequest(ref, request); err != nil {
		return nil, offer, err
	}
	preview := proposal.Preview(record)
	if err := d.showPolicy(ctx, record, request, preview); err != nil {
		return nil, offer, err
	}
	if err := d.showJobs(ctx, record, request, preview); err != nil {
		return nil, offer, err
	}
	if offer, err = d.offerAfter(ctx, record, proposal); err != nil {
		return nil, offer, err
	}
	return preview, offer, d.showVolumes(ctx, record, request, preview)
}

// showPolicy says what the change would wait for, and which others wait already.
func (d *Drafter) showPolicy(ctx context.Context, record store.Cluster, request wire.Request, preview *wire.Preview) error {
	if preview.Changed {
		terms := changes.TermsOf(record.Policy, store.Change{Request: request}, time.Now())
		preview.NeedsApproval, preview.StartsAt = terms.Approval, terms.Opening
	}
	if err := d.warnOfApprovers(ctx, record.Project, request, preview); err != nil {
		return err
	}
	waiting, err := d.store.WaitingChanges(ctx, record.UID)
	for _, other := range waiting {
		if other.Request.Key == request.Key {
			continue
		}
		fate := "this plan leaves it out"
		if request.Replaces(other.Request) {
			fate = "this apply takes its place, unless it asks for the same"
		}
		preview.Warnings = append(preview.Warnings, fmt.Sprintf("change %d (%s) %s; %s", other.Number, other.Summary, other.Waiting, fate))
	}
	return err
}

func (d *Drafter) warnOfApprovers(ctx context.Context, project string, request wire.Request, preview *wire.Preview) error {
	if request.Cluster == nil || request.Cluster.Policy == nil {
		return nil
	}
	tokens, err := d.store.Tokens(ctx)
	for _, name := range request.Cluster.Policy.Approvers {
		canApprove := func(token wire.Token) bool {
			return token.Name == name && (token.Role == wire.RoleAdmin || token.Role == wire.RoleMember && token.Project == project)
		}
		if !slices.ContainsFunc(tokens, canApprove) {
			preview.Warnings = append(preview.Warnings, "the approver "+name+" is no token of a member or an admin, so it can approve nothing")
		}
	}
	return err
}

func (d *Drafter) offerAfter(ctx context.Context, record store.Cluster, proposal *Proposal) (wire.Offer, error) {
	p := cmp.Or(proposal.sequel, proposal).Plan
	layout := plugin.Layout{Endpoints: p.ForeseenEndpoints(), Credentials: p.To.Layout.Credentials}
	// A cluster that is yet to be created has no UID that lasts.
	if record.Revision == 0 {
		record.UID = ""
	}
	return links.OfferOf(ctx, d.store.Queries, record.UID, p.To.Cluster.PluginName, layout)
}

// checkIdle says that a cluster is busy only of a request that would be admitted, and whose definition is sound.
func (d *Drafter) checkIdle(ctx context.Context, record store.Cluster, request wire.Request) error {
	open, err := d.store.OpenChanges(ctx, record.UID)
	if err != nil {
		return fmt.Errorf("listing the open changes of cluster %s: %w", record.Name, err)
	}
	if len(open) == 0 || wire.KindOf(request.Kind).Deletes() {
		return nil
	}
	if err := changes.CheckQueue(record, open); err != nil {
		return err
	}
	if request.Cluster == nil {
		return wire.ErrBusy
	}
	from, err := d.store.CurrentRevision(ctx, record)
	if err != nil {
		return err
	}
	if _, err := d.setTarget(ctx, record.Project, &plan.Plan{From: from}, request); err != nil {
		return err
	}
	return wire.ErrBusy
}

// Preview shows the proposal for a cluster, without what the policy and the volumes add.
func (p *Proposal) Preview(record store.Cluster) *wire.Preview {
	kind := wire.KindOf(p.request.Kind)
	preview := p.preview()
	preview.Cluster, preview.Revision = record.Name, record.Revision
	preview.Deletes = kind.Deletes()
	preview.Changed = preview.Changed || kind.IsFinal() || len(preview.Losses) > 0
	return preview
}

func (p *Proposal) preview() *wire.Preview {
	var preview *wire.Preview
	if p.Retry != nil {
		preview = p.Retry.Preview()
	} else {
		preview = p.Plan.Preview()
	}
	preview.Digest, preview.Inputs = p.digest, p.inputs
	if p.sequel != nil {
		preview.Then = p.sequel.preview()
	}
	return preview
}

func (d *Drafter) showVolumes(ctx context.Context, record store.Cluster, request wire.Request, preview *wire.Preview) error {
	attached, err := d.volumes.Attached(ctx, record)
	if err != nil || len(attached) == 0 {
		return err
	}
	// A plan with losses runs only if they are allowed.
	leaving, err := d.volumes.LeavingFrom(ctx, record, request.AllowDataLoss || len(preview.AllLosses()) > 0)
	if err != nil {
		return err
	}
	for ; preview != nil; preview = preview.Then {
		for i := range preview.Nodes {
			node := &preview.Nodes[i]
			for _, volume := range attached[node.Name] {
				switch {
				case node.Action != wire.ActionRemove:
				case leaving.Outlives(volume, node.Name):
					node.KeptVolumes = append(node.KeptVolumes, volume.Name)
				default:
					node.DeletedVolumes = append(node.DeletedVolumes, volume.Name)
				}
			}
		}
		plan.ShowKeptVolumes(preview)
	}
	return nil
}

// Permit refuses, for the sake of a quick answer, what the change would refuse when its turn came.
func Permit(preview *wire.Preview, request wire.Request) error {
	if request.IfPlan != "" && request.IfPlan != preview.Digest {
		return StalePlan{Differing: Differing(request.PlanInputs, preview.Inputs)}
	}
	if request.AllowDataLoss && !request.Unattended {
		return nil
	}
	return wire.RefuseLosses(preview.AllLosses())
}
