package draft

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/document"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// consultProvider checks the provider_settings, and takes the flavors from a provider that has its own.
func (r *resolver) consultProvider(ctx context.Context, project string) {
	target := &r.to.Cluster
	maker, makes := r.provider.(provider.Maker)
	if !makes {
		return
	}
	var earlier *cluster.Cluster
	if r.from.Number > 0 {
		earlier = &r.from.Cluster
	}
	problems := maker.CheckSettings(earlier, target)
	r.problems.Merge(problems)
	r.findFlavors = sync.OnceValues(func() ([]cluster.Flavor, error) {
		if len(problems) > 0 {
			return nil, problems
		}
		return maker.Flavors(ctx, project, target.ProviderSettings)
	})
}

func (r *resolver) freezeProvidersFlavor(i int) {
	reference := r.to.Cluster.NodeGroups[i].Flavor
	path := cluster.GroupPath(i) + ".flavor"
	flavors, err := r.findFlavors()
	if refusal, refused := problem.From(err); refused {
		r.problems.Merge(refusal)
		return
	}
	r.collect(err)
	flavor, err := cluster.FindFlavor(flavors, reference)
	r.to.Flavors[reference] = flavor
	if reference == "" {
		var names []string
		for _, known := range flavors {
			names = append(names, known.Name)
		}
		err = problem.New("a group in a cloud needs one", problem.Suggest("", names))
	}
	r.problems.AddAt(path, err)
}

// assign gives a plan its nodes. Of those whose machines are outdated, it replaces one, and leaves the rest to a further change.
func (d *Drafter) assign(uid string, p *plan.Plan, ordinals cluster.Ordinals, request wire.Request) {
	outdated := d.outdated(p, request)
	remove := request.Remove
	if len(outdated) > 0 && !slices.ContainsFunc(outdated, func(node string) bool { return slices.Contains(remove, node) }) {
		remove = append(slices.Clone(remove), outdated[0])
	}
	p.Assign(uid, ordinals, remove)
	for node := range p.To.Cluster.Nodes() {
		if _, isFrozen := p.To.Flavors[node.Flavor()]; !isFrozen {
			p.To.Flavors[node.Flavor()] = p.From.Flavors[node.Flavor()]
		}
	}
	hasVolume := func(name string) bool {
		node, _ := p.From.Cluster.Node(name)
		return slices.ContainsFunc(node.Disks, func(d cluster.Disk) bool { return d.Kind == cluster.Volume })
	}
	if slices.ContainsFunc(outdated, hasVolume) {
		p.Notices = append(p.Notices, "a new machine does not take over the old one's volumes: it gets only the data that the software copies")
	}
	later := slices.DeleteFunc(outdated, func(node string) bool { return slices.Contains(p.Remove, node) })
	if len(later) == 0 {
		return
	}
	p.Then = restOf(request, p, p.Remove)
	p.Then.Nodes, p.Then.RemoveNoOthers = nil, false
	// The rest must not take up a secret that has changed meanwhile.
	p.Then.KeepSecrets = true
	p.Confirm = "then replace " + wire.Abridge(strings.Join(later, ", "), 500) + " too"
	p.Notices = append(p.Notices, "for the new flavor or machine image, this will "+p.Confirm+", each in a change of its own")
}

// outdated lists the nodes whose groups now name another flavor or machine image: the broken first, and the leader last.
// Only an apply of the cluster's file replaces them.
func (d *Drafter) outdated(p *plan.Plan, request wire.Request) (names []string) {
	maker, makes := d.providers[p.To.Cluster.Provider].(provider.Maker)
	if !makes || request.Cluster == nil || request.KeepMachines {
		return nil
	}
	for node := range p.From.Cluster.Nodes() {
		group := p.To.Cluster.Group(node.Group.Name)
		if group == nil || node.Made == nil {
			continue
		}
		image := maker.ImageOf(p.To.Cluster.ProviderSettingsOf(group))
		hasImage := node.Made.Image == "" || image == node.Made.Image || image == node.Made.ImageID
		if !hasImage || p.To.Flavors[group.Flavor].ID != p.From.Flavors[node.Made.Flavor].ID {
			names = append(names, node.Name)
		}
	}
	rank := func(node string) int {
		switch {
		case !p.Live.Healthy(node):
			return 0
		case node == p.Live.Leader:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return names
}

// order has a provider that makes machines settle what each new node gets.
func (d *Drafter) order(
	ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded, mappings map[string][]disk.Mapping,
) error {
	target := &p.To.Cluster
	maker, makes := d.providers[target.Provider].(provider.Maker)
	p.Notices = append(p.Notices, unusedSettings(p, maker)...)
	if !makes || len(p.Add) == 0 {
		return nil
	}
	var nodes []cluster.Node
	var orders []provider.Order
	for node := range target.Nodes() {
		if !slices.Contains(p.Add, node.Name) {
			continue
		}
		nodes = append(nodes, node)
		orders = append(orders, provider.Order{
			Project: record.Project, Cluster: target.Name, Owner: record.UID, Name: node.Name,
			Flavor: p.To.Flavors[node.Group.Flavor], Disks: mappings[node.Name], AntiAffinity: node.Group.AntiAffinityGroup,
			Ports: provider.PortsOf(software.Description, target.ClusterConfigs), Settings: target.ProviderSettingsOf(node.Group),
		})
	}
	orders, err := maker.Settle(ctx, orders)
	if err != nil {
		return err
	}
	p.Orders = map[string]provider.Order{}
	for i, node := range nodes {
		order := orders[i]
		p.Orders[node.Name] = order
		node.Made = &cluster.Made{Flavor: node.Group.Flavor, Image: order.Image.Name, ImageID: order.Image.ID}
		node.Disks = nil
		for _, mapping := range order.Disks {
			node.Disks = append(node.Disks, mapping.Disk)
		}
	}
	return nil
}

// unusedSettings warns of provider_settings that reach no machine. The maker is nil for a provider that takes none.
func unusedSettings(p *plan.Plan, maker provider.Maker) (notices []string) {
	for _, group := range p.To.Cluster.NodeGroups {
		now := p.To.Cluster.ProviderSettingsOf(&group)
		if maker == nil && len(now) > 0 {
			return []string{"provider_settings have no effect on the provider " + p.To.Cluster.Provider}
		}
		earlier := p.From.Cluster.Group(group.Name)
		if maker == nil || earlier == nil || earlier.Count == 0 {
			continue
		}
		before := p.From.Cluster.ProviderSettingsOf(earlier)
		keepsImage := maker.ImageOf(before) == maker.ImageOf(now)
		if keepsImage && document.ValueOf(before) != document.ValueOf(now) || earlier.AntiAffinityGroup != group.AntiAffinityGroup {
			notices = append(notices, "the machines of group "+group.Name+" stay as they were made; replace its nodes to change that")
		}
	}
	return notices
}

// checkQuota is left to the cloud itself when stale nodes go first, as those may free what is lacking.
func (d *Drafter) checkQuota(ctx context.Context, proposal *Proposal) error {
	p := proposal.Plan
	maker, makes := d.providers[p.To.Cluster.Provider].(provider.Maker)
	if !makes || len(p.Orders) == 0 || len(p.Stale) > 0 || proposal.Retry != nil {
		return nil
	}
	return maker.Afford(ctx, slices.Collect(maps.Values(p.Orders)))
}

// refuseIfOff keeps a restore or recover from taking machines for lost that are only switched off.
func refuseIfOff(p *plan.Plan, request wire.Request) error {
	off := slices.DeleteFunc(p.Live.Off(), func(node string) bool { return slices.Contains(request.Remove, node) })
	if len(off) == 0 {
		return nil
	}
	return problem.New("the machine of "+plan.Describe(off)+" is switched off",
		"run `caravan cluster start "+p.From.Cluster.Name+"` first, or name those that are lost with --remove")
}
