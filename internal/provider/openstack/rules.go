package openstack

import (
	"context"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"

	"caravan/agent/protocol"
	"caravan/internal/provider"
)

// The descriptions of the rules that let a range in. A user's own rules have neither, and stay.
const (
	namedRange   = descriptionPrefix + "allow_from"
	networkRange = descriptionPrefix + "a network"
)

// settleRules opens the cluster's group as the order says, and closes it to ranges that are no longer allowed.
func (b *build) settleRules(ctx context.Context, s *session, group groups.SecGroup) error {
	neutron, err := s.neutron()
	if err != nil {
		return err
	}
	ranges, mark := b.settings.AllowFrom, namedRange
	if len(ranges) == 0 {
		mark = networkRange
		if ranges, err = s.rangesOf(ctx, b.settings.Network); err != nil {
			return err
		}
	}
	for _, rule := range group.Rules {
		// Without allow_from, another group's nodes may be in another network.
		isGoverned := rule.Description == namedRange || rule.Description == networkRange && mark == namedRange
		if isGoverned && !slices.Contains(ranges, rule.RemoteIPPrefix) {
			if err := ignoreMissing(rules.Delete(ctx, neutron, rule.ID).ExtractErr()); err != nil {
				return doing("removing a rule of the security group", err)
			}
		}
	}
	missing := slices.DeleteFunc(b.rulesFor(group.ID, ranges, mark), func(wanted rules.CreateOpts) bool {
		return slices.ContainsFunc(group.Rules, func(rule rules.SecGroupRule) bool { return isSameRule(rule, wanted) })
	})
	if len(missing) > 0 {
		_, err = rules.CreateBulk(ctx, neutron, missing).Extract()
	}
	return doing("adding the rules of the security group", err)
}

// openPorts are those that the cluster's own group opens to allow_from.
func openPorts(order provider.Order, s settings) []int {
	const ssh = 22
	ports := append([]int{}, order.Ports...)
	if s.KeyPair != "" {
		ports = append(ports, ssh)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (b *build) rulesFor(groupID string, ranges []string, mark string) (wanted []rules.CreateOpts) {
	for _, family := range []rules.RuleEtherType{rules.EtherType4, rules.EtherType6} {
		rule := rules.CreateOpts{SecGroupID: groupID, Direction: rules.DirIngress, EtherType: family}
		among := rule
		among.RemoteGroupID = groupID
		// An agent takes only calls with a worker's certificate, so they may come from anywhere.
		wanted = append(wanted, among, toPort(rule, protocol.Port))
		for _, allowed := range ranges {
			rule.RemoteIPPrefix, rule.Description = allowed, mark
			prefix, _ := netip.ParsePrefix(allowed)
			for _, port := range openPorts(b.order, b.settings) {
				if prefix.Addr().Is4() == (family == rules.EtherType4) {
					wanted = append(wanted, toPort(rule, port))
				}
			}
		}
	}
	return wanted
}

func toPort(rule rules.CreateOpts, port int) rules.CreateOpts {
	rule.Protocol, rule.PortRangeMin, rule.PortRangeMax = rules.ProtocolTCP, port, port
	return rule
}

func isSameRule(rule rules.SecGroupRule, wanted rules.CreateOpts) bool {
	sameKind := rule.Direction == string(wanted.Direction) && rule.EtherType == string(wanted.EtherType)
	samePorts := rule.Protocol == string(wanted.Protocol) && rule.PortRangeMin == wanted.PortRangeMin && rule.PortRangeMax == wanted.PortRangeMax
	sameSource := rule.RemoteGroupID == wanted.RemoteGroupID && rule.RemoteIPPrefix == wanted.RemoteIPPrefix
	return sameKind && samePorts && sameSource
}
