package openstack

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"caravan/internal/store"
)

// addresses lists the floating ones of a claim, or without an id all of Caravan's.
func (s *session) addresses(ctx context.Context, claimID string) ([]floatingips.FloatingIP, error) {
	neutron, err := s.neutron()
	if err != nil {
		return nil, err
	}
	filter := floatingips.ListOpts{ProjectID: s.projectID}
	if claimID != "" {
		filter.Description = descriptionPrefix + claimID
	}
	found, err := all(ctx, "floating addresses", floatingips.List(neutron, filter), floatingips.ExtractFloatingIPs)
	return slices.DeleteFunc(found, func(address floatingips.FloatingIP) bool {
		id, isOwn := strings.CutPrefix(address.Description, descriptionPrefix)
		return !isOwn || claimID != "" && id != claimID
	}), err
}

// makeAddress cannot make a duplicate, since a port takes only one.
func (b *build) makeAddress(ctx context.Context, s *session) (address string, _ error) {
	neutron, err := s.neutron()
	if err != nil {
		return "", err
	}
	found, err := s.addresses(ctx, b.claim.ID)
	if err != nil {
		return "", err
	}
	if len(found) > 0 {
		return found[0].FloatingIP, nil
	}
	own, err := all(ctx, "ports", ports.List(neutron, ports.ListOpts{DeviceID: b.claim.Resource}), ports.ExtractPorts)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(own, func(port ports.Port) bool { return port.DeviceID == b.claim.Resource })
	if at < 0 {
		return "", errors.New("the server has no port")
	}
	request := floatingips.CreateOpts{FloatingNetworkID: b.settings.AddressPool, PortID: own[at].ID, Description: descriptionPrefix + b.claim.ID}
	err = b.request(ctx, &b.claim, func(ctx context.Context, _ int) error {
		made, err := floatingips.Create(ctx, neutron, request).Extract()
		if err == nil {
			address = made.FloatingIP
		}
		return doing("making the floating address", err)
	})
	return address, err
}

func (s *session) removeAddresses(ctx context.Context, claim store.Claim) error {
	neutron, err := s.neutron()
	if err != nil {
		return err
	}
	found, err := s.addresses(ctx, claim.ID)
	for _, address := range found {
		err = errors.Join(err, doing("deleting the floating address", ignoreMissing(floatingips.Delete(ctx, neutron, address.ID).ExtractErr())))
	}
	return err
}
