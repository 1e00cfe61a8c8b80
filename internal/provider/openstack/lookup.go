package openstack

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/external"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"caravan/internal/problem"
)

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// item is something in a cloud that a user can name.
type item struct {
	id, name string
	// sizeGiB is that of a snapshot, of a flavor's root disk, or the least that an image needs.
	sizeGiB int
}

// pick compares names itself, since the cloud's filters match loosely or not at all.
func pick(kind string, items []item, reference string) (item, error) {
	var names []string
	var named []item
	for _, one := range items {
		if one.id == reference {
			return one, nil
		}
		if one.name == reference {
			named = append(named, one)
		}
		names = append(names, one.name)
	}
	switch len(named) {
	case 0:
		return item{}, problem.New("the cloud has no "+kind+" "+problem.Quote(reference), problem.Suggest(reference, names))
	case 1:
		return named[0], nil
	}
	return item{}, problem.New(fmt.Sprintf("the cloud has %d of the kind %s called %s", len(named), kind, problem.Quote(reference)), "use the id")
}

func itemsOf[T any](found []T, describe func(T) item) (items []item) {
	for _, one := range found {
		items = append(items, describe(one))
	}
	return items
}

func (s *session) flavors(ctx context.Context) ([]flavors.Flavor, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	return all(ctx, "flavors", flavors.ListDetail(nova, nil), flavors.ExtractFlavors)
}

func (s *session) images(ctx context.Context, filter images.ListOpts) ([]item, error) {
	glance, err := s.glance()
	if err != nil {
		return nil, err
	}
	filter.Status = images.ImageStatusActive
	found, err := all(ctx, "images", images.List(glance, filter), images.ExtractImages)
	return itemsOf(found, func(image images.Image) item {
		const gib = 1 << 30
		content := (max(image.VirtualSize, image.SizeBytes) + gib - 1) / gib
		return item{id: image.ID, name: image.Name, sizeGiB: max(image.MinDiskGigabytes, int(content))}
	}), err
}

// findImage lists all of a cloud's many images only in order to suggest one.
func (s *session) findImage(ctx context.Context, reference string) (item, error) {
	filter := images.ListOpts{Name: reference}
	if uuid.MatchString(reference) {
		filter = images.ListOpts{ID: reference}
	}
	found, err := s.images(ctx, filter)
	if err == nil && len(found) == 0 {
		found, err = s.images(ctx, images.ListOpts{})
	}
	if err != nil {
		return item{}, err
	}
	return pick("image", found, reference)
}

func (s *session) networks(ctx context.Context) ([]item, error) {
	return s.networksWhere(ctx, networks.ListOpts{})
}

func (s *session) externalNetworks(ctx context.Context) ([]item, error) {
	return s.networksWhere(ctx, external.ListOptsExt{ListOptsBuilder: networks.ListOpts{}, External: new(true)})
}

func (s *session) networksWhere(ctx context.Context, filter networks.ListOptsBuilder) ([]item, error) {
	neutron, err := s.neutron()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "networks", networks.List(neutron, filter), networks.ExtractNetworks)
	return itemsOf(found, func(network networks.Network) item { return item{id: network.ID, name: network.Name} }), err
}

// rangesOf lists the addresses of a network.
func (s *session) rangesOf(ctx context.Context, networkID string) (ranges []string, _ error) {
	neutron, err := s.neutron()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "subnets", subnets.List(neutron, subnets.ListOpts{NetworkID: networkID}), subnets.ExtractSubnets)
	for _, subnet := range found {
		if subnet.NetworkID == networkID {
			ranges = append(ranges, subnet.CIDR)
		}
	}
	slices.Sort(ranges)
	return ranges, err
}

func (s *session) securityGroups(ctx context.Context, filter groups.ListOpts) ([]groups.SecGroup, error) {
	neutron, err := s.neutron()
	if err != nil {
		return nil, err
	}
	// An administrator would otherwise get those of every project.
	filter.ProjectID = s.projectID
	return all(ctx, "security groups", groups.List(neutron, filter), groups.ExtractGroups)
}

func (s *session) namedSecurityGroups(ctx context.Context) ([]item, error) {
	found, err := s.securityGroups(ctx, groups.ListOpts{})
	return itemsOf(found, func(group groups.SecGroup) item { return item{id: group.ID, name: group.Name} }), err
}

func (s *session) keyPairs(ctx context.Context) ([]item, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "key pairs", keypairs.List(nova, nil), keypairs.ExtractKeyPairs)
	return itemsOf(found, func(pair keypairs.KeyPair) item { return item{id: pair.Name, name: pair.Name} }), err
}

func (s *session) zones(ctx context.Context) ([]item, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	// The library's pager cannot read this list.
	var answer struct {
		Zones []availabilityzones.AvailabilityZone `json:"availabilityZoneInfo"`
	}
	_, err = nova.Get(ctx, nova.ServiceURL("os-availability-zone"), &answer, nil) //nolint:bodyclose // The library does.
	return itemsOf(answer.Zones, func(zone availabilityzones.AvailabilityZone) item {
		return item{id: zone.ZoneName, name: zone.ZoneName}
	}), doing("listing the zones", err)
}

func (s *session) snapshots(ctx context.Context) ([]item, error) {
	cinder, err := s.cinder()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "snapshots", snapshots.List(cinder, nil), snapshots.ExtractSnapshots)
	return itemsOf(found, func(one snapshots.Snapshot) item { return item{id: one.ID, name: one.Name, sizeGiB: one.Size} }), err
}
