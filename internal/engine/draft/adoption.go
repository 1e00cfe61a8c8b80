package draft

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftAdoption plans a new cluster whose nodes join one that runs.
func (d *Drafter) draftAdoption(ctx context.Context, record *store.Cluster, request wire.Request) (*Proposal, error) {
	if err := request.Check().Err(); err != nil {
		return nil, err
	}
	from, err := d.startingPoint(ctx, *record, request)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from}
	software, err := d.setTarget(ctx, record.Project, p, request)
	if err != nil {
		return nil, err
	}
	found, err := d.examine(ctx, *record, p, software, request.From)
	if err != nil {
		return nil, err
	}
	if err := found.Obstacles.Err(); err != nil {
		return nil, err
	}
	if err := d.refuseOwnNodes(ctx, record.Project, found.Members); err != nil {
		return nil, err
	}
	p.To.Origin = &found.Origin
	joins := "the nodes join " + strings.Join(found.Names(), ", ") + ", which stay until `caravan cluster retire " + record.Name + "`"
	p.Notices = slices.Concat(p.Notices, found.Warnings, []string{joins})
	if err := d.noteStale(ctx, record, p); err != nil {
		return nil, err
	}
	ordinals := maps.Clone(record.Ordinals)
	ordinals.NumberAfter(found.LastNumber)
	p.Assign(record.UID, ordinals, nil)
	if err := d.placeAndBuild(ctx, *record, p, software); err != nil {
		return nil, err
	}
	if err := checkJoiners(p); err != nil {
		return nil, err
	}
	record.Ordinals = ordinals
	return &Proposal{Plan: p}, nil
}

// refuseOwnNodes keeps a retirement from taking away what another cluster of the project manages.
func (d *Drafter) refuseOwnNodes(ctx context.Context, project string, members []plugin.OldMember) error {
	nodes, err := d.store.ProjectNodes(ctx, project)
	for _, member := range members {
		address, _, _ := net.SplitHostPort(member.Client)
		if i := slices.IndexFunc(nodes, func(node store.Node) bool { return node.Address == address }); i >= 0 {
			return problem.New("the member at "+member.Client+" is on the node "+nodes[i].Name+", which Caravan already manages",
				"scale that cluster, or replace its nodes")
		}
	}
	return err
}

func checkJoiners(p *plan.Plan) error {
	var problems problem.List
	for node := range p.To.Cluster.Nodes() {
		if _, taken := p.To.Origin.Member(node.Name); taken {
			problems.Add("name", "an old member is called "+node.Name+" too", "give the cluster or the group another name")
		}
		if data, _ := node.DataDisk(); data.Existing || data.Snapshot != "" {
			problems.Add("", node.Name+" would bring data of its own", "give it an empty disk")
		}
	}
	return problems.Err()
}

// examine has the plugin ask a running cluster how it is, with the CA and the secrets of a plan's target.
func (d *Drafter) examine(
	ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded, addresses []string,
) (plugin.Examination, error) {
	values, err := d.readSecrets(ctx, record, p, secret.References(&p.To.Cluster))
	if err != nil {
		return plugin.Examination{}, err
	}
	access := plugin.Access{
		Addresses: addresses,
		Dial:      dialerFor(p.To.Cluster.Provider),
		Reveal:    func(text string) string { return secret.Reveal(text, values) },
	}
	authority, err := d.authorityOf(ctx, record, p, values)
	if err == nil && authority != "" {
		access.TLS, err = secret.ClientOf(authority)
	}
	if err != nil {
		return plugin.Examination{}, err
	}
	const limit = time.Minute
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return software.Examine(ctx, p.To.Call(p.To.Cluster), access)
}

// authorityOf returns the CA that a cluster has or is about to get, as it is stored, or "".
func (d *Drafter) authorityOf(ctx context.Context, record store.Cluster, p *plan.Plan, values map[string]string) (string, error) {
	if !p.Creates() {
		known, err := d.store.Secrets(ctx, record.UID)
		return known[p.To.Generations.AuthorityName()], err
	}
	if _, bringsCA := p.To.Cluster.OwnCA(); !bringsCA {
		return "", nil
	}
	return ownAuthority(&p.To.Cluster, values)
}

// dialerFor keeps a member of a project from having the worker call its own machine, or a cloud's service for metadata.
func dialerFor(providerName string) func(context.Context, string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 3 * time.Second}
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		ip := target.Addr().Unmap()
		if err != nil || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || ip.IsLoopback() && providerName != provider.Default {
			return errors.New("the nodes could not call a member at such an address")
		}
		return nil
	}
	return func(ctx context.Context, address string) (net.Conn, error) {
		return dialer.DialContext(ctx, "tcp", address)
	}
}

// draftRetirement plans to take the old members out of a cluster that has been adopted.
func (d *Drafter) draftRetirement(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	software, err := d.plugins.Get(ctx, from.Cluster.PluginName)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from}
	if p.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &p.From, from.Cluster.NodeNames()); err != nil {
		return nil, err
	}
	return &Proposal{Plan: p}, p.BuildRetirement(ctx, software)
}

// joined returns the cluster's revision, with any nodes that a stuck change may have made members.
func (d *Drafter) joined(ctx context.Context, record store.Cluster) (plan.Revision, error) {
	if record.Stuck == "" {
		return d.store.CurrentRevision(ctx, record)
	}
	stuck, p, err := d.stuckChange(ctx, record)
	if err != nil {
		return plan.Revision{}, err
	}
	admitted := p.Admitted(stuck.Reached)
	if p.Creates() && len(admitted) == 0 {
		return plan.Revision{}, nil
	}
	revision := p.BothSides()
	if p.Creates() {
		revision = p.To
	}
	revision.Drop(slices.DeleteFunc(slices.Clone(p.Add), func(node string) bool { return slices.Contains(admitted, node) }))
	return revision, nil
}

// refuseHalfAdopted keeps a new create from sweeping nodes away that the old members may count on.
func (d *Drafter) refuseHalfAdopted(ctx context.Context, record store.Cluster) error {
	revision, err := d.joined(ctx, record)
	if err != nil || revision.Origin == nil {
		return err
	}
	return problem.New("an adoption has not finished, and nodes of cluster "+record.Name+" may be members",
		"take them out with `caravan change retry "+record.Name+"` or `caravan cluster delete "+record.Name+"`")
}

// handBack has a delete leave the old members of a cluster that has been adopted as they were.
func (d *Drafter) handBack(ctx context.Context, record store.Cluster, p *plan.Plan, request wire.Request) error {
	revision, err := d.joined(ctx, record)
	if err != nil || revision.Origin == nil {
		return err
	}
	p.From, p.To = revision, revision
	software, err := d.plugins.Get(ctx, revision.Cluster.PluginName)
	if err != nil {
		return err
	}
	// Old members that do not answer count as down, and nodes' own reports are enough.
	found, _ := d.examine(ctx, record, p, software, revision.Origin.Clients())
	p.Live, _ = d.fleets.Survey(ctx, record.UID, &p.From, revision.Cluster.NodeNames())
	return cmp.Or(ctx.Err(), p.BuildHandBack(ctx, software, found, request.AllowDataLoss))
}

// leaveOldMembersBehind lets a recover go on without them, unless they serve, which would make two clusters of one.
func (d *Drafter) leaveOldMembersBehind(ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded) error {
	if p.From.Origin == nil {
		return nil
	}
	if found, _ := d.examine(ctx, record, p, software, p.From.Origin.Clients()); len(found.Serving) > 0 {
		return problem.New(found.Serving[0]+" serves, so the cluster has its quorum",
			"replace the nodes that are broken, or delete the cluster and adopt it again")
	}
	p.To.Origin = nil
	p.Notices = append(p.Notices, "the old members are no part of the recovered cluster; switch them off, and keep clients away from them")
	return ctx.Err()
}
