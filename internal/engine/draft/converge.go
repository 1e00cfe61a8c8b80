package draft

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/hook"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftConvergence plans the way from the cluster's revision to the definition that a request asks for.
func (d *Drafter) draftConvergence(ctx context.Context, record *store.Cluster, request wire.Request, woken []string) (*Proposal, error) {
	from, err := d.startingPoint(ctx, *record, request)
	if err != nil {
		return nil, err
	}
	whole := &plan.Plan{From: from, Restart: restartsOf(&from, request), Woken: woken}
	software, err := d.setTarget(ctx, record.Project, whole, request)
	if err != nil {
		return nil, err
	}
	if request.Backup != "" {
		if err := d.seedFromBackup(ctx, *record, whole, software, request); err != nil {
			return nil, err
		}
	}
	whole.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &whole.From, worthAsking(whole, request))
	if err != nil {
		return nil, err
	}
	whole.ForgetRemovedMembers()
	if err := d.noteStale(ctx, record, whole); err != nil {
		return nil, err
	}
	ordinals := maps.Clone(record.Ordinals)
	d.assign(record.UID, whole, ordinals, request)
	if err := checkAgreed(whole, request); err != nil {
		return nil, err
	}

	proposal, err := d.buildOrSplit(ctx, *record, whole, request, software)
	if err != nil {
		return nil, err
	}
	if proposal.sequel == nil {
		record.Ordinals = ordinals
	}
	return proposal, nil
}

func checkAgreed(p *plan.Plan, request wire.Request) error {
	isUnnamed := func(node string) bool { return !slices.Contains(request.Remove, node) }
	if request.RemoveNoOthers && slices.ContainsFunc(p.Remove, isUnnamed) {
		return problem.New("this would now remove "+plan.Describe(p.Remove)+", which was not agreed", "run it again, or pass --yes")
	}
	return nil
}

// buildOrSplit makes taking dead voters out a change of its own, since quorum software takes no other while there is one.
func (d *Drafter) buildOrSplit(
	ctx context.Context, record store.Cluster, whole *plan.Plan, request wire.Request, software plugin.Guarded,
) (*Proposal, error) {
	dead := whole.DeadVoters()
	if len(dead) == 0 {
		return &Proposal{Plan: whole}, d.placeAndBuild(ctx, record, whole, software)
	}
	first := whole.Without(dead)
	if asksNoMore := len(cluster.Diff(&first.To.Cluster, &whole.To.Cluster)) == 0; asksNoMore {
		if err := d.placeAndBuild(ctx, record, whole, software); err != nil {
			return nil, err
		}
		if !whole.PostponesRestarts() {
			return &Proposal{Plan: whole}, nil
		}
	}

	first.Then = restOf(request, whole, dead)
	first.Then.KeepMachines = true
	if whole.Then != nil {
		first.Notices = append(first.Notices, "apply the file again afterwards, to replace the other nodes with an old flavor or image")
	}
	if err := first.Build(ctx, software); err != nil {
		return nil, err
	}
	first.KeepPostponed()
	sequel, err := d.draftSequel(ctx, record, first)
	return &Proposal{Plan: first, sequel: sequel}, err
}

// restOf is what remains of a request once some dead voters are out.
func restOf(request wire.Request, whole *plan.Plan, dead []string) *wire.Request {
	isDead := func(node string) bool { return slices.Contains(dead, node) }
	return &wire.Request{
		Kind:           wire.KindApply,
		Cluster:        &whole.To.Spec,
		Templates:      whole.To.Templates,
		Nodes:          whole.Restart,
		Remove:         slices.DeleteFunc(slices.Clone(whole.Remove), isDead),
		RemoveNoOthers: true,
		ConfigMaps:     request.ConfigMaps,
		Outlook:        request.Outlook,
		KeepSecrets:    request.KeepSecrets || request.Cluster == nil,
		KeepFailed:     request.KeepFailed,
		Strict:         request.Strict,
		AllowDataLoss:  request.AllowDataLoss,
		IgnoreChecks:   request.IgnoreChecks,
		Unattended:     request.Unattended,
	}
}

// draftSequel plans the second change as if the first had succeeded, so that neither begins unless both are sound.
func (d *Drafter) draftSequel(ctx context.Context, record store.Cluster, first *plan.Plan) (*Proposal, error) {
	request := *first.Then
	second := &plan.Plan{From: first.To, Live: first.LiveAfterwards(), Restart: request.Nodes}
	software, err := d.setTarget(ctx, record.Project, second, request)
	if err != nil {
		return nil, err
	}
	second.ForgetRemovedMembers()
	d.assign(record.UID, second, maps.Clone(record.Ordinals), request)
	sequel, err := d.buildOrSplit(ctx, record, second, request, software)
	if err != nil {
		return nil, err
	}
	if sequel.sequel != nil {
		// Only a retry can find this, when a voter has died since the first change was planned.
		return nil, problem.New(plan.Describe(second.DeadVoters())+" must be taken out before the rest", "")
	}
	sequel.request = request
	record.Revision = first.To.Number
	if err := d.sign(ctx, record, sequel); err != nil {
		return nil, err
	}
	return sequel, nil
}

func (d *Drafter) placeAndBuild(ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded) error {
	// Disks come first, as a volume that exists ties its node to a host.
	mappings, err := d.assignDisks(ctx, record.Project, p, software.Description)
	if err != nil {
		return err
	}
	if err := d.order(ctx, record, p, software, mappings); err != nil {
		return err
	}
	if err := d.place(ctx, record, p, software); err != nil {
		return err
	}
	if err := p.Build(ctx, software); err != nil {
		return err
	}
	return checkAuthors(p)
}

// setTarget gives a plan the revision that a request asks for, but for its nodes. It returns that revision's plugin.
func (d *Drafter) setTarget(ctx context.Context, project string, p *plan.Plan, request wire.Request) (plugin.Guarded, error) {
	spec, err := definitionOf(&p.From, request)
	if err != nil {
		return plugin.Guarded{}, err
	}
	configMaps, err := d.scriptsFor(ctx, project, request)
	if err != nil {
		return plugin.Guarded{}, err
	}
	pins, err := d.pinsFor(ctx, project, p, request)
	if err != nil {
		return plugin.Guarded{}, err
	}
	linked, err := d.linkDefinition(ctx, project, &p.From, &spec, request)
	if err != nil {
		return plugin.Guarded{}, err
	}
	maps.Copy(pins, secret.Pins(linked.frozen))
	p.Notices = append(p.Notices, linked.notices...)
	target, software, err := d.resolve(ctx, project, &p.From, spec, configMaps, pins, linked)
	if err != nil {
		return software, err
	}
	target.Templates = request.Templates
	if len(request.Templates) == 0 {
		target.Templates = p.From.Templates
	}
	p.To = target
	p.To.Stopped = p.From.Stopped && !wire.KindOf(request.Kind).ReplacesData()
	p.To.Origin = p.From.Origin
	p.CarryGenerations()
	p.ConfigMaps = configMaps.ForStages(hook.Pre, hook.Post)
	p.StrictScripts = request.Strict
	p.SoakSeconds = *cmp.Or(spec.SoakSeconds, &d.soakSeconds)
	p.Unattended = request.Unattended
	p.IgnoredChecks = request.IgnoreChecks
	return software, nil
}

// noteStale lists, in a plan, the nodes that earlier changes have left, and keeps their names from new nodes.
func (d *Drafter) noteStale(ctx context.Context, record *store.Cluster, p *plan.Plan) (err error) {
	if p.Stale, err = d.nodesOutside(ctx, *record, &p.From.Cluster); err != nil {
		return err
	}
	if len(p.Stale) > 0 && p.To.Cluster.Provider != record.Provider {
		cause := "a failed create has left nodes of the " + record.Provider + " provider"
		return problem.List{{Path: "provider", Cause: cause, Fix: "delete the cluster first"}}
	}
	record.Ordinals = maps.Clone(record.Ordinals)
	for _, node := range p.Stale {
		record.Ordinals.Skip(record.Name, node)
	}
	return nil
}

// worthAsking leaves out, while a cluster grows, the nodes that hold nothing and are not about to go.
// That makes adding one to a thousand bare nodes quick.
func worthAsking(p *plan.Plan, request wire.Request) (names []string) {
	grows := slices.ContainsFunc(p.To.Cluster.NodeGroups, func(group cluster.NodeGroup) bool {
		earlier := p.From.Cluster.Group(group.Name)
		return earlier == nil || earlier.Count < group.Count
	})
	for node := range p.From.Cluster.Nodes() {
		next := p.To.Cluster.Group(node.Group.Name)
		_, managed := p.From.Layout.Nodes[node.Name]
		mayChange := next == nil || next.Count < node.Group.Count || next.Image != node.Group.Image
		if !grows || managed || mayChange || slices.Contains(request.Remove, node.Name) {
			names = append(names, node.Name)
		}
	}
	return names
}
