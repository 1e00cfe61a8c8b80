package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/links"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// linker freezes what one cluster uses of others. It collects problems rather than stop at one.
type linker struct {
	*Drafter
	user    wire.ClusterRef
	request wire.Request
	// earlier has the pins of the cluster's revision, and kept the clusters for which no new values are taken up.
	earlier map[string]secret.Pin
	kept    map[string]plugin.Linked
	offers  map[string]wire.Offer

	frozen    map[string]plugin.Linked
	endpoints map[secret.Link]string
	notices   []string
	problems  problem.List
	// waits is set when it is not known yet what some cluster will offer.
	waits bool
}

func (d *Drafter) newLinker(user wire.ClusterRef, request wire.Request) *linker {
	return &linker{
		Drafter: d, user: user, request: request,
		offers: map[string]wire.Offer{}, frozen: map[string]plugin.Linked{}, endpoints: map[secret.Link]string{},
	}
}

// linkDefinition finds all that a definition uses. As with secrets, only a request with a definition takes up new values.
func (d *Drafter) linkDefinition(
	ctx context.Context, project string, from *plan.Revision, spec *cluster.Cluster, request wire.Request,
) (*linker, error) {
	l := d.newLinker(wire.ClusterRef{Project: project, Name: spec.Name}, request)
	l.earlier = from.SecretPins()
	if request.Cluster == nil || request.KeepSecrets {
		l.kept = from.Links
	}
	named := links.Named(spec)
	if len(named) == 0 {
		return l, nil
	}
	if len(named) > cluster.MaxLinked {
		l.problems.Add("", fmt.Sprintf("the cluster uses %d others", len(named)), fmt.Sprintf("use at most %d", cluster.MaxLinked))
		return l, nil
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Links)) {
		if err := l.collect("links."+name, l.takeAll(ctx, spec, name)); err != nil {
			return nil, err
		}
	}
	for path, text := range spec.Texts() {
		for _, link := range secret.Links(text) {
			if err := l.collect(path, l.take(ctx, link)); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

// collect keeps the problems in an error, and returns any other kind.
func (l *linker) collect(path string, err error) error {
	if _, refused := problem.From(err); !refused {
		return err
	}
	l.problems.AddAt(path, err)
	return nil
}

// takeAll freezes everything that the cluster behind one of the plugin's links offers.
func (l *linker) takeAll(ctx context.Context, spec *cluster.Cluster, name string) error {
	other := spec.Links[name]
	offer, err := l.offerOf(ctx, other)
	if err != nil || offer.Unknown {
		return err
	}
	// The resolver reports a plugin that does not exist.
	software, _ := l.plugins.Get(ctx, spec.PluginName)
	declared, _ := software.Link(name)
	if declared.Plugin != "" && offer.Plugin != "" && declared.Plugin != offer.Plugin {
		return problem.New("cluster "+other+" runs "+offer.Plugin, "name a cluster of the plugin "+declared.Plugin)
	}
	l.entryOf(other)
	for endpoint, address := range offer.Endpoints {
		l.freeze(secret.Link{Cluster: other, Kind: secret.Endpoint, Name: endpoint}, address)
	}
	for file, mark := range offer.Marks {
		l.freeze(secret.Link{Cluster: other, Kind: secret.Credential, Name: file}, mark)
	}
	return nil
}

func (l *linker) take(ctx context.Context, link secret.Link) error {
	offer, err := l.offerOf(ctx, link.Cluster)
	if err != nil || offer.Unknown {
		return err
	}
	offered := offer.Endpoints
	if link.Kind == secret.Credential {
		offered = offer.Marks
	}
	value, isOffered := offered[link.Name]
	if isOffered {
		l.freeze(link, value)
		return nil
	}
	fix := "it has none, so remove this or change that cluster"
	if len(offered) > 0 {
		fix = problem.Suggest(link.Name, slices.Sorted(maps.Keys(offered)))
	}
	return problem.New("cluster "+link.Cluster+" has no "+link.Kind+" "+link.Name, fix)
}

func (l *linker) entryOf(other string) plugin.Linked {
	if _, exists := l.frozen[other]; !exists {
		l.frozen[other] = plugin.Linked{Cluster: other, Endpoints: map[string]string{}, Credentials: map[string]string{}}
	}
	return l.frozen[other]
}

// freeze takes an endpoint's address, or a credential's mark.
func (l *linker) freeze(link secret.Link, value string) {
	entry := l.entryOf(link.Cluster)
	if link.Kind == secret.Endpoint {
		entry.Endpoints[link.Name] = value
		l.endpoints[link] = value
		return
	}
	earlier := l.earlier[link.Reference("").Name]
	entry.Credentials[link.Name] = link.Reference(earlier.Following(value)).String()
}

func (l *linker) offerOf(ctx context.Context, other string) (offer wire.Offer, err error) {
	if offer, isKnown := l.offers[other]; isKnown {
		return offer, nil
	}
	if kept, isKept := l.kept[other]; isKept {
		return wire.Offer{Endpoints: kept.Endpoints, Marks: links.Marks(kept)}, nil
	}
	if err := l.checkCycle(ctx, other); err != nil {
		return offer, err
	}
	offer, standsIn := l.request.Outlook.StandIns[other]
	if standsIn {
		l.waits = l.waits || offer.Unknown
		l.notices = append(l.notices, "cluster "+other+" changes first, so stand-ins take the place of its endpoints and credentials here")
	} else if offer, err = l.storedOffer(ctx, other); err != nil {
		return offer, err
	}
	l.offers[other] = offer
	return offer, nil
}

func (l *linker) checkCycle(ctx context.Context, other string) error {
	if other == l.user.Name {
		return problem.New("cluster "+other+" cannot have a link to itself", "name another cluster")
	}
	start := wire.ClusterRef{Project: l.user.Project, Name: other}
	back, err := links.Path(ctx, l.store.Queries, start, l.user.Name, l.request.Outlook.Uses)
	if err != nil || back == nil {
		return err
	}
	return problem.New("the links form a cycle: "+l.user.Name+" -> "+strings.Join(back, " -> "), "remove one of them")
}

func (l *linker) storedOffer(ctx context.Context, other string) (wire.Offer, error) {
	record, err := l.store.FindCluster(ctx, wire.ClusterRef{Project: l.user.Project, Name: other})
	if errors.Is(err, store.ErrNotFound) {
		return l.offerInBackup(ctx, other, err)
	}
	if err != nil {
		return wire.Offer{}, err
	}
	open, err := l.store.OpenChanges(ctx, record.UID)
	switch {
	case err != nil:
		return wire.Offer{}, err
	case changes.AnyDeletes(open):
		return wire.Offer{}, problem.New("cluster "+other+" is being deleted", "name another cluster")
	case record.Revision == 0:
		return wire.Offer{}, problem.New("cluster "+other+" has not been created yet", "apply its file together with this one")
	}
	return links.Offer(ctx, l.store.Queries, record)
}

// offerInBackup is for a cluster that does not exist. A backup outlives those that its cluster has used.
func (l *linker) offerInBackup(ctx context.Context, other string, notFound error) (wire.Offer, error) {
	if l.request.Backup != "" {
		if had, wasUsed := l.contentsOfBackup(ctx, l.user, l.request.Backup).Links[other]; wasUsed {
			l.notices = append(l.notices, "there is no cluster "+other+", so the endpoints and credentials in the backup are used")
			return wire.Offer{Endpoints: had.Endpoints, Marks: links.Marks(had)}, nil
		}
	}
	return wire.Offer{}, problem.New(notFound.Error(), "")
}

// fill returns a cluster whose settings have the endpoints as plain text. Addons get theirs as variables, when they run.
func (l *linker) fill(c cluster.Cluster) cluster.Cluster {
	pinned := secret.PinEndpoints(c, l.endpoints)
	filled := secret.FillEndpoints(pinned)
	filled.Addons = pinned.Addons
	return filled
}

// linkScripts gives a plan's scripts the newest values, as they are no part of a revision.
// It refuses a link only for a script that is going to run.
func (d *Drafter) linkScripts(ctx context.Context, record store.Cluster, p *plan.Plan, request wire.Request) error {
	wanted := p.ConfigMaps.Links(&p.To.Cluster)
	if len(wanted) == 0 || !p.RunsUsersScripts() && len(p.Add) == 0 {
		return nil
	}
	l := d.newLinker(record.Ref(), request)
	scripts := p.LinksOfScripts()
	for _, link := range wanted {
		var problems problem.List
		if err := problems.Absorb(l.take(ctx, link)); err != nil {
			return err
		}
		for _, found := range problems {
			if scripts[link] != "" {
				l.problems.Add("", "script "+scripts[link]+" needs the "+link.String()+": "+found.Cause, found.Fix)
			}
		}
	}
	pins := secret.Pins([]any{p.ConfigMaps, l.frozen})
	p.ConfigMaps = secret.PinEndpoints(secret.Pinned(p.ConfigMaps, pins), l.endpoints)
	for _, notice := range l.notices {
		if !slices.Contains(p.Warnings, notice) {
			p.Warnings = append(p.Warnings, notice)
		}
	}
	return cmp.Or(l.problems.Err(), l.unknown())
}

// unknown returns wire.ErrBusy if no plan can be made before another cluster has changed.
func (l *linker) unknown() error {
	if l.waits {
		return wire.ErrBusy
	}
	return nil
}

// warnOfUsers names the clusters that may be left with old values when a plan changes what their dependency offers.
func (d *Drafter) warnOfUsers(ctx context.Context, record store.Cluster, p *plan.Plan) error {
	from, to := p.From.Layout, p.To.Layout
	if p.Creates() || maps.Equal(from.Endpoints, to.Endpoints) && maps.Equal(from.Credentials, to.Credentials) {
		return nil
	}
	users, err := links.Users(ctx, d.store.Queries, record.Ref())
	if len(users) > 0 {
		named := wire.Abridge(strings.Join(users, ", "), 500)
		p.Warnings = append(p.Warnings, "this changes endpoints or credentials that other clusters may use; apply "+named+" afterwards")
	}
	return err
}

// guardUsersState is for a plan that takes a cluster's data back in time. Others may keep in it who their leader is.
func (d *Drafter) guardUsersState(ctx context.Context, record store.Cluster, proposal *Proposal) error {
	p := proposal.Plan
	if p.Seed == nil || p.Creates() || proposal.Retry != nil {
		return nil
	}
	users, err := links.Users(ctx, d.store.Queries, record.Ref())
	if len(users) == 0 {
		return err
	}
	cause := "what " + wire.Abridge(strings.Join(users, ", "), 500) + " may keep in this cluster goes back too; " +
		"if that says who leads, a node that is behind can take over"
	if p.Seed.Operation == plugin.Recover {
		p.Warnings = append(p.Warnings, cause)
	} else {
		proposal.addLoss(wire.Loss{Cause: cause, Fix: "restore into a new cluster"})
	}
	return nil
}
