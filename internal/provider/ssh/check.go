package ssh

import (
	"context"
	"errors"
	"maps"
	"slices"

	"caravan/internal/cluster/host"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/provider/sshconn"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// Check reports whether hosts can take a node, and leaves them as they were.
func (p *Provider) Check(ctx context.Context, hosts []host.Host, wants provider.Wants) []wire.HostReport {
	return fanout.Regardless(hostsAtOnce, hosts, func(h host.Host) wire.HostReport {
		return p.report(p.survey(ctx, h, wants, p.dial), wants)
	})
}

// Vet implements provider.Pool.
func (p *Provider) Vet(ctx context.Context, project string, wants map[string]provider.Wants) (provider.Verdict, error) {
	verdict := provider.Verdict{Absent: map[string]string{}}
	var hosts []host.Host
	for _, name := range slices.Sorted(maps.Keys(wants)) {
		h, err := p.Store.Host(ctx, project, name)
		if errors.Is(err, store.ErrNotFound) {
			verdict.Absent[name] = "it has just been removed"
			continue
		}
		if err != nil {
			return verdict, err
		}
		hosts = append(hosts, h)
	}
	surveys := fanout.Regardless(hostsAtOnce, hosts, func(h host.Host) survey {
		return p.survey(ctx, h, wants[h.Name], p.dial)
	})
	for _, s := range surveys {
		if errors.Is(s.err, provider.ErrRetry) {
			return verdict, s.err
		}
		now, err := p.Store.Host(ctx, project, s.Name)
		if err != nil {
			return verdict, err
		}
		switch {
		case now.Node != s.Node || now.ReservedFor != "":
			verdict.Absent[s.Name] = "another change has just taken it"
		case errors.Is(s.err, sshconn.ErrUnreachable):
			verdict.Absent[s.Name] = s.err.Error()
		default:
			for _, check := range p.report(s, wants[s.Name]).Checks {
				switch check.Status {
				case plugin.Red:
					verdict.Problems.Add(host.Place(s.Name), check.Detail, "")
				case plugin.Yellow:
					verdict.Warnings = append(verdict.Warnings, host.Place(s.Name)+": "+check.Detail)
				}
			}
		}
	}
	return verdict, nil
}
