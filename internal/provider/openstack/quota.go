package openstack

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	volumelimits "github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/limits"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/limits"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/quotas"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/sys/fanout"
)

// What a quota counts.
const (
	ofServers        = "servers"
	ofCores          = "cores"
	ofMemory         = "MiB of memory"
	ofServerGroups   = "server groups"
	ofMembers        = "members of a server group"
	ofVolumes        = "volumes"
	ofStorage        = "GiB of volumes"
	ofPorts          = "ports"
	ofAddresses      = "floating addresses"
	ofSecurityGroups = "security groups"
)

// quota is unlimited if its limit is negative.
type quota struct {
	of          string
	used, limit int
}

func (q quota) holds(more int) bool { return more == 0 || q.limit < 0 || q.used+more <= q.limit }

func (s *session) computeQuotas(ctx context.Context) ([]quota, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	found, err := limits.Get(ctx, nova, nil).Extract()
	if err != nil {
		return nil, doing("reading Nova's quota", err)
	}
	a := found.Absolute
	return []quota{
		{ofServers, a.TotalInstancesUsed, a.MaxTotalInstances},
		{ofCores, a.TotalCoresUsed, a.MaxTotalCores},
		{ofMemory, a.TotalRAMUsed, a.MaxTotalRAMSize},
		{ofServerGroups, a.TotalServerGroupsUsed, a.MaxServerGroups},
		{ofMembers, 0, a.MaxServerGroupMembers},
	}, nil
}

func (s *session) volumeQuotas(ctx context.Context) ([]quota, error) {
	cinder, err := s.cinder()
	if err != nil {
		return nil, err
	}
	found, err := volumelimits.Get(ctx, cinder).Extract()
	if err != nil {
		return nil, doing("reading Cinder's quota", err)
	}
	a := found.Absolute
	return []quota{{ofVolumes, a.TotalVolumesUsed, a.MaxTotalVolumes}, {ofStorage, a.TotalGigabytesUsed, a.MaxTotalVolumeGigabytes}}, nil
}

func (s *session) networkQuotas(ctx context.Context) ([]quota, error) {
	neutron, err := s.neutron()
	if err != nil {
		return nil, err
	}
	found, err := quotas.GetDetail(ctx, neutron, s.projectID).Extract()
	if hasStatus(err, http.StatusNotFound, http.StatusForbidden) {
		// This is an extension, which not every cloud offers.
		return nil, nil
	}
	if err != nil {
		return nil, doing("reading Neutron's quota", err)
	}
	of := func(what string, detail quotas.QuotaDetail) quota {
		return quota{what, detail.Used + detail.Reserved, detail.Limit}
	}
	return []quota{of(ofPorts, found.Port), of(ofAddresses, found.FloatingIP), of(ofSecurityGroups, found.SecurityGroup)}, nil
}

type quotaReader func(context.Context) ([]quota, error)

func readQuotas(ctx context.Context, readers ...quotaReader) ([]quota, error) {
	found, err := fanout.UntilFailure(ctx, len(readers), readers, func(ctx context.Context, read quotaReader) ([]quota, error) {
		return read(ctx)
	})
	return slices.Concat(found...), err
}

// Afford implements provider.Maker.
func (p *Provider) Afford(ctx context.Context, orders []provider.Order) error {
	name := orders[0].Settings["cloud"].Text()
	return asProblem(name, p.patiently(ctx, orders[0].Project, name, planningPatience, func(s *session) error {
		needs, err := s.needsOf(ctx, orders)
		if err != nil {
			return err
		}
		readers := []quotaReader{s.computeQuotas, s.networkQuotas}
		if needs[ofVolumes] > 0 {
			readers = append(readers, s.volumeQuotas)
		}
		found, err := readQuotas(ctx, readers...)
		if err != nil {
			return err
		}
		var problems problem.List
		for _, q := range found {
			if !q.holds(needs[q.of]) {
				cause := fmt.Sprintf("the quota of cloud %s has room for %d %s, and this needs %d", name, max(q.limit-q.used, 0), q.of, needs[q.of])
				problems.Add("", cause, "ask for fewer, free some, or have the quota raised")
			}
		}
		return problems.Err()
	}))
}

func (s *session) needsOf(ctx context.Context, orders []provider.Order) (map[string]int, error) {
	needs := map[string]int{}
	joining := map[string]int{}
	for _, order := range orders {
		settled, _ := settingsOf(order.Settings)
		needs[ofServers]++
		needs[ofPorts]++
		needs[ofCores] += order.Flavor.VCPUs
		needs[ofMemory] += order.Flavor.RAMMiB
		if settled.AddressPool != "" {
			needs[ofAddresses]++
		}
		if settled.hasOwnGroup() {
			needs[ofSecurityGroups] = 1
		}
		if order.AntiAffinity != "" {
			joining[serverGroupName(order)]++
		}
		for _, m := range order.Disks {
			if m.Kind == cluster.Volume && !m.Existing {
				needs[ofVolumes]++
				needs[ofStorage] += m.SizeMiB / mibPerGiB
			}
		}
	}
	if needs[ofSecurityGroups] > 0 {
		existing, err := s.ownSecurityGroups(ctx, orders[0].Owner)
		if err != nil {
			return nil, err
		}
		needs[ofSecurityGroups] = max(1-len(existing), 0)
	}
	for name, newcomers := range joining {
		group, err := s.findServerGroup(ctx, name)
		if err != nil {
			return nil, err
		}
		if group.ID == "" {
			needs[ofServerGroups]++
		}
		needs[ofMembers] = max(needs[ofMembers], len(group.Members)+newcomers)
	}
	return needs, nil
}
