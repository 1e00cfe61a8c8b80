package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// Flavors implements provider.Maker.
func (p *Provider) Flavors(ctx context.Context, project string, given cluster.ProviderSettings) (known []cluster.Flavor, _ error) {
	name := given["cloud"].Text()
	err := p.patiently(ctx, project, name, planningPatience, func(s *session) error {
		found, err := s.flavors(ctx)
		known = nil
		for _, f := range found {
			known = append(known, cluster.Flavor{
				ID: f.ID, Name: f.Name, VCPUs: f.VCPUs, RAMMiB: f.RAM, RootGiB: f.Disk, EphemeralGiB: f.Ephemeral, SwapMiB: f.Swap,
			})
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, problem.List{{Path: settingsPath + "cloud", Cause: err.Error(), Fix: "add one with `caravan cloud add`"}}
	}
	return known, asProblem(name, err)
}

// Settle implements provider.Maker.
func (p *Provider) Settle(ctx context.Context, orders []provider.Order) (settled []provider.Order, _ error) {
	if err := p.checkServer(); err != nil {
		return nil, err
	}
	name := orders[0].Settings["cloud"].Text()
	err := p.patiently(ctx, orders[0].Project, name, planningPatience, func(s *session) error {
		r := &resolver{Provider: p, session: s, lists: map[string]func() ([]item, error){}}
		settled = nil
		for _, order := range orders {
			settled = append(settled, r.settle(ctx, order))
		}
		return cmp.Or(r.failure, r.problems.Err())
	})
	return settled, asProblem(name, err)
}

// resolver looks up what some orders name, and asks the cloud for each thing once. It collects problems rather than stop at one.
type resolver struct {
	*Provider
	session  *session
	lists    map[string]func() ([]item, error)
	problems problem.List
	failure  error
}

// note sorts an error into the user's problems or the failure.
func (r *resolver) note(path string, err error) {
	found, isProblem := problem.From(err)
	if !isProblem {
		r.failure = cmp.Or(r.failure, err)
	}
	for _, one := range found {
		one.Path = path
		if !slices.Contains(r.problems, one) {
			r.problems = append(r.problems, one)
		}
	}
}

func (r *resolver) once(key string, list func() ([]item, error)) ([]item, error) {
	if r.lists[key] == nil {
		r.lists[key] = sync.OnceValues(list)
	}
	return r.lists[key]()
}

// find looks a reference up, if there is one.
func (r *resolver) find(ctx context.Context, path, kind, reference string, list func(context.Context) ([]item, error)) (found item) {
	if reference == "" {
		return found
	}
	items, err := r.once(kind, func() ([]item, error) { return list(ctx) })
	if err == nil {
		found, err = pick(kind, items, reference)
	}
	r.note(path, err)
	return found
}

func (r *resolver) findImage(ctx context.Context, path, reference string) item {
	if reference == "" {
		r.note(path, problem.New("this field is required", "name the machine image of the servers"))
		return item{}
	}
	found, err := r.once("image "+reference, func() ([]item, error) {
		image, err := r.session.findImage(ctx, reference)
		return []item{image}, err
	})
	r.note(path, err)
	return found[0]
}

// ranges lists those of a network.
func (r *resolver) ranges(ctx context.Context, networkID string) (ranges []string) {
	found, err := r.once("ranges "+networkID, func() ([]item, error) {
		ranges, err := r.session.rangesOf(ctx, networkID)
		return itemsOf(ranges, func(cidr string) item { return item{name: cidr} }), err
	})
	r.note("", err)
	for _, one := range found {
		ranges = append(ranges, one.name)
	}
	return ranges
}

func (r *resolver) settle(ctx context.Context, order provider.Order) provider.Order {
	written, _ := settingsOf(order.Settings)
	s := written
	s.Network = r.find(ctx, settingsPath+"network", "network", s.Network, r.session.networks).id
	s.AddressPool = r.find(ctx, settingsPath+"floating_ip_pool", "external network", s.AddressPool, r.session.externalNetworks).id
	r.find(ctx, settingsPath+"availability_zone", "zone", s.Zone, r.session.zones)
	r.find(ctx, settingsPath+"key_pair", "key pair", s.KeyPair, r.session.keyPairs)
	s.OwnGroup = new(s.hasOwnGroup())
	s.SecurityGroups = nil
	for _, group := range written.SecurityGroups {
		found := r.find(ctx, settingsPath+"security_groups", "security group", group, r.session.namedSecurityGroups)
		s.SecurityGroups = append(s.SecurityGroups, found.id)
	}
	order.Zone = s.Zone
	order = r.settleDisks(ctx, order, s)
	order.Settings = s.encoded()
	if s.hasOwnGroup() && len(s.AllowFrom) == 0 && s.Network != "" {
		s.AllowFrom = r.ranges(ctx, s.Network)
	}
	order.Summary = summaryOf(order, written, s)
	return order
}

func summaryOf(order provider.Order, written, settled settings) string {
	flavor := order.Flavor
	parts := []string{fmt.Sprintf("a server in cloud %s: flavor %s (%d vCPU, %d MiB)", written.Cloud, flavor.Name, flavor.VCPUs, flavor.RAMMiB)}
	add := func(what, which string) {
		if which != "" {
			parts = append(parts, what+" "+which)
		}
	}
	add("image", order.Image.Name)
	add("network", written.Network)
	add("zone", written.Zone)
	add("key pair", written.KeyPair)
	add("security groups", strings.Join(written.SecurityGroups, " and "))
	if settled.hasOwnGroup() {
		ports := string(document.ValueOf(openPorts(order, settled)))
		add("the cluster's security group, with ports", ports+" open to "+strings.Join(settled.AllowFrom, " and "))
	}
	add("server group", order.AntiAffinity)
	add("a floating address from", written.AddressPool)
	return strings.Join(parts, ", ")
}
