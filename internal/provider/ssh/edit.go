package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"caravan/agent/protocol"
	"caravan/internal/cluster/host"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Edit changes a host's record.
func (p *Provider) Edit(ctx context.Context, h host.Host, edit wire.HostEdit) (host.Host, error) {
	err := p.Store.Write(ctx, subject(h.Project), func(q store.Queries) (err error) {
		if h, err = q.Host(ctx, h.Project, h.Name); err != nil {
			return err
		}
		labels := map[string]string{}
		maps.Copy(labels, h.Labels)
		maps.Copy(labels, edit.Labels)
		maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
		gainsLabels := len(labels) > len(h.Labels)
		h.Labels = labels
		if gainsLabels {
			if err := checkRoomForLabels(ctx, q, h); err != nil {
				return err
			}
		}
		if edit.Maintenance != nil {
			h.Maintenance = *edit.Maintenance
		}
		if edit.HostKey != "" {
			pin(&h.SSH, edit.HostKey)
		}
		if edit.JumpHostKey != "" {
			if h.Jump == nil {
				return problem.New("host "+h.Name+" has no jump host", "use --host-key")
			}
			pin(h.Jump, edit.JumpHostKey)
		}
		keys, err := q.PrivateKeys(ctx, h)
		if err != nil {
			return fmt.Errorf("reading the keys of host %s: %w", h.Name, err)
		}
		if err := h.Validate().Err(); err != nil {
			return err
		}
		return q.SaveHost(ctx, h, keys)
	})
	h.State = h.DeriveState()
	return h, err
}

func checkRoomForLabels(ctx context.Context, q store.Queries, edited host.Host) error {
	records, err := q.Hosts(ctx, edited.Project)
	if err != nil {
		return fmt.Errorf("listing the hosts: %w", err)
	}
	hosts := byName(records)
	hosts[edited.Name] = edited
	return host.CheckLabelsInAll(hosts)
}

// pin makes a fingerprint, of a key of any type, the only one that a login accepts.
func pin(login *host.Login, fingerprint string) {
	login.HostKeys = []string{fingerprint}
	login.HostKeyType = ""
}

// Remove forgets a host. With force it also forgets a fenced node and the volumes, which stay on the machine.
func (p *Provider) Remove(ctx context.Context, h host.Host, force bool) error {
	return p.Store.Write(ctx, subject(h.Project), func(q store.Queries) error {
		current, err := q.Host(ctx, h.Project, h.Name)
		if err != nil {
			return err
		}
		if err := checkRemovable(current, force); err != nil {
			return err
		}
		for _, id := range current.Volumes {
			if err := q.DeleteVolume(ctx, id); err != nil {
				return fmt.Errorf("forgetting the volume %s: %w", id, err)
			}
		}
		return q.DeleteHost(ctx, current)
	})
}

func checkRemovable(h host.Host, force bool) error {
	const forget = "pass --force to forget it as it is"
	hasLiveNode := h.Node != "" && !h.Fenced
	switch {
	case h.ReservedFor != "" || hasLiveNode:
		node, _ := host.SplitNodeID(cmp.Or(h.ReservedFor, h.Node))
		return problem.New("host "+h.Name+" has the node "+node,
			"put the host in maintenance, and replace the node or delete its cluster")
	case h.Fenced && !force:
		return problem.New("host "+h.Name+" has not been cleaned yet", "bring it back, or "+forget)
	case len(h.Volumes) > 0 && !force:
		return problem.New("host "+h.Name+" has "+wire.Plural(len(h.Volumes), "volume"),
			"see `caravan volume list`, or "+forget)
	}
	return nil
}

// Clean takes a fenced node off a host, or one that is not on record.
func (p *Provider) Clean(ctx context.Context, h host.Host) error {
	if h.Fenced {
		return p.clean(ctx, h)
	}
	s := p.survey(ctx, h, provider.Wants{}, p.dial)
	now, err := p.Store.Host(ctx, h.Project, h.Name)
	if err != nil {
		return err
	}
	// The same machine may be on record in another project too.
	_, err = p.Store.HostOfNode(ctx, cmp.Or(now.Node, s.facts.Node))
	switch {
	case err == nil:
		return problem.New("host "+h.Name+" has a node that a cluster uses", "replace the node, or delete its cluster")
	case s.err != nil:
		return s.err
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	h.Node = s.facts.Node
	return p.callHost(ctx, h, p.nodeCall(h, protocol.HostRemove))
}
