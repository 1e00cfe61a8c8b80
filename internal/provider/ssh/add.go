package ssh

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster/host"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/provider/sshconn"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

func subject(project string) string { return "hosts/" + project }

func byName(hosts []host.Host) map[string]host.Host {
	named := map[string]host.Host{}
	for _, h := range hosts {
		named[h.Name] = h
	}
	return named
}

// Add logs in to each host, and records all of them or none.
// A stored private key is never used for what the request says.
func (p *Provider) Add(ctx context.Context, project string, request wire.AddHostsRequest) ([]wire.HostReport, error) {
	records, err := p.Store.Hosts(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("listing the hosts: %w", err)
	}
	if err := checkEntries(request.Hosts); err != nil {
		return nil, err
	}
	surveys := p.surveyEntries(ctx, byName(records), request)
	twins := findTwins(surveys, p.surveySuspects(ctx, records, surveys))
	reports := make([]wire.HostReport, len(surveys))
	err = p.Store.Write(ctx, subject(project), func(q store.Queries) error {
		// Someone may have edited the hosts while they were being looked at.
		records, err := q.Hosts(ctx, project)
		if err != nil {
			return fmt.Errorf("listing the hosts: %w", err)
		}
		known := byName(records)
		if err := checkSurveys(maps.Clone(known), surveys, twins); err != nil {
			return err
		}
		for i, s := range surveys {
			reports[i] = p.report(s, provider.Wants{})
			if request.DryRun {
				continue
			}
			entry := request.Hosts[i]
			current := mergeSpec(known[s.Name], entry.Spec)
			s.Project = project
			s.Labels = current.Labels
			s.Maintenance = current.Maintenance
			if err := q.SaveHost(ctx, s.Host, entry.PrivateKeys); err != nil {
				return fmt.Errorf("saving host %s: %w", s.Name, err)
			}
		}
		return nil
	})
	return reports, err
}

// surveyEntries logs in to the hosts of a request with the keys that it brings.
func (p *Provider) surveyEntries(ctx context.Context, known map[string]host.Host, request wire.AddHostsRequest) []survey {
	dialer := sshconn.Dialer{AgentSocket: p.AgentSocket, AcceptNew: request.AcceptNew, Revoked: request.RevokedKeys}
	return fanout.Regardless(hostsAtOnce, request.Hosts, func(entry wire.HostEntry) survey {
		dial := func(ctx context.Context, h host.Host) (*sshconn.Conn, error) {
			return dialer.Dial(ctx, h.Spec, entry.PrivateKeys)
		}
		return p.survey(ctx, mergeSpec(known[entry.Name], entry.Spec), provider.Wants{}, dial)
	})
}

func checkEntries(entries []wire.HostEntry) error {
	if len(entries) == 0 || len(entries) > host.MaxHosts {
		return problem.New(fmt.Sprintf("there are %d hosts", len(entries)), fmt.Sprintf("give 1 to %d", host.MaxHosts))
	}
	var problems problem.List
	seen := map[string]bool{}
	for _, entry := range entries {
		problems = append(problems, entry.Validate()...)
		place := host.Place(wire.Abridge(entry.Name, host.MaxNameBytes))
		if seen[entry.Name] {
			problems.Add(place, "it is given twice", "keep one")
		}
		seen[entry.Name] = true
		if max(len(entry.PrivateKeys.SSH), len(entry.PrivateKeys.Jump)) > host.MaxKeyBytes {
			problems.Add(place, fmt.Sprintf("a private key is larger than %d KiB", host.MaxKeyBytes>>10), "give the key alone")
		}
	}
	return problems.Err()
}

// mergeSpec lays a spec over a host on record, or over none.
// Host keys stay pinned unless others are given, and labels add up.
func mergeSpec(h host.Host, spec host.Spec) host.Host {
	spec.SSH = keepPin(spec.SSH, h.SSH)
	if spec.Jump != nil {
		earlier := cmp.Or(h.Jump, &host.Login{})
		spec.Jump = new(keepPin(*spec.Jump, *earlier))
	}
	if spec.SSH.Endpoint() == h.SSH.Endpoint() {
		spec.NodeAddress = cmp.Or(spec.NodeAddress, h.NodeAddress)
	}
	spec.Labels = mergeLabels(h.Labels, spec.Labels)
	spec.Maintenance = spec.Maintenance || h.Maintenance
	h.Spec = spec
	return h
}

// keepPin gives a login that names no host key the one on record for the same server.
func keepPin(login, earlier host.Login) host.Login {
	login.HostKeyType = ""
	if len(login.HostKeys) == 0 && login.Endpoint() == earlier.Endpoint() {
		login.HostKeys = earlier.HostKeys
		login.HostKeyType = earlier.HostKeyType
	}
	return login
}

// mergeLabels adds labels up, except that given groups take the place of all earlier ones.
func mergeLabels(earlier, given map[string]string) map[string]string {
	isGroup := func(name string) bool { return strings.HasPrefix(name, host.GroupLabel) }
	labels := map[string]string{}
	maps.Copy(labels, earlier)
	if slices.ContainsFunc(slices.Collect(maps.Keys(given)), isGroup) {
		maps.DeleteFunc(labels, func(name, _ string) bool { return isGroup(name) })
	}
	maps.Copy(labels, given)
	return labels
}

// checkSurveys adds to the problems that are known already.
func checkSurveys(hosts map[string]host.Host, surveys []survey, problems problem.List) error {
	for _, s := range surveys {
		place := host.Place(s.Name)
		if s.err != nil {
			problems.Add(place, s.err.Error(), "")
			continue
		}
		earlier := hosts[s.Name]
		inUse := earlier.Node != "" || earlier.ReservedFor != "" || len(earlier.Volumes) > 0
		if inUse && s.NodeAddress != earlier.NodeAddress {
			problems.Add(place, "it has a node or volumes at "+earlier.NodeAddress+", and would move to "+s.NodeAddress,
				"add the other machine under another name")
		}
		host.CheckLabels(&problems, place, s.Labels)
		hosts[s.Name] = s.Host
	}
	holders := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		address := hosts[name].NodeAddress
		if holders[address] != "" {
			problems.Add(host.Place(name), "host "+holders[address]+" has the address "+address+" too",
				"list each machine once; if they are two, give each a --node-address")
		}
		holders[address] = name
	}
	if len(hosts) > host.MaxHosts {
		problems.Add("", fmt.Sprintf("the project would have %d hosts", len(hosts)),
			fmt.Sprintf("keep to %d", host.MaxHosts))
	}
	problems.AddAt("", host.CheckLabelsInAll(hosts))
	return problems.Err()
}
