package service

import (
	"context"
	"fmt"
	"slices"

	"caravan/internal/cluster/host"
	"caravan/internal/engine/audit"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/provider/ssh"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Hosts keeps a project's own machines.
type Hosts struct {
	store   *store.Store
	pool    *ssh.Provider
	plugins *plugin.Registry
}

// List returns the hosts.
func (h *Hosts) List(ctx context.Context, who Caller) ([]host.Host, error) {
	return h.store.Hosts(ctx, who.Project)
}

// Add logs in to hosts, and adds or replaces all of them or none.
func (h *Hosts) Add(ctx context.Context, who Caller, request wire.AddHostsRequest) ([]wire.HostReport, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	for _, entry := range request.Hosts {
		audit.Note(ctx, "", entry.Name)
		if err := mayPointTo(who, entry.Spec); err != nil {
			return nil, err
		}
	}
	return h.pool.Add(ctx, who.Project, request)
}

// mayPointTo lets only an admin decide which server the worker's ssh-agent signs for.
func mayPointTo(who Caller, spec host.Spec) error {
	if spec.UsesAgent() && !who.is(wire.RoleAdmin) {
		return refuse(Forbidden, "the ssh-agent is the worker's own, so only an admin may say where it is used; give a key instead")
	}
	return nil
}

// Edit changes a host's labels, maintenance or host key.
func (h *Hosts) Edit(ctx context.Context, who Caller, name string, edit wire.HostEdit) (host.Host, error) {
	hosts, err := h.findToChange(ctx, who, name)
	if err != nil {
		return host.Host{}, err
	}
	if edit.HostKey != "" || edit.JumpHostKey != "" {
		if err := mayPointTo(who, hosts[0].Spec); err != nil {
			return host.Host{}, err
		}
	}
	return h.pool.Edit(ctx, hosts[0], edit)
}

// Remove forgets a host that has no node; with force, even if it is fenced or has volumes.
func (h *Hosts) Remove(ctx context.Context, who Caller, name string, force bool) error {
	hosts, err := h.findToChange(ctx, who, name)
	if err != nil {
		return err
	}
	return h.pool.Remove(ctx, hosts[0], force)
}

// Clean takes a node that no cluster uses off a host.
func (h *Hosts) Clean(ctx context.Context, who Caller, name string) error {
	hosts, err := h.findToChange(ctx, who, name)
	if err != nil {
		return err
	}
	return h.pool.Clean(ctx, hosts[0])
}

// Check sees whether hosts can take a node.
func (h *Hosts) Check(ctx context.Context, who Caller, selection wire.HostSelection) ([]wire.HostReport, error) {
	hosts, err := h.findToChange(ctx, who, selection.Hosts...)
	if err != nil {
		return nil, err
	}
	var wants provider.Wants
	if selection.Plugin != "" {
		software, err := h.plugins.Get(ctx, selection.Plugin)
		if err != nil {
			return nil, err
		}
		wants = provider.Wants{
			Programs:    software.Needs,
			MayUseImage: true,
			Ports:       provider.PortsOf(software.Description, nil),
			Checks:      software.AllHostChecks(),
		}
	}
	return h.pool.Check(ctx, hosts, wants), nil
}

// Upgrade replaces and restarts the agents on hosts.
func (h *Hosts) Upgrade(ctx context.Context, who Caller, selection wire.HostSelection) ([]wire.HostReport, error) {
	hosts, err := h.findToChange(ctx, who, selection.Hosts...)
	if err != nil {
		return nil, err
	}
	return h.pool.Upgrade(ctx, hosts), nil
}

// findToChange returns all of the caller's hosts unless some are named.
func (h *Hosts) findToChange(ctx context.Context, who Caller, names ...string) ([]host.Host, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	hosts, err := h.store.Hosts(ctx, who.Project)
	if err != nil {
		return nil, fmt.Errorf("listing the hosts: %w", err)
	}
	if len(names) == 0 {
		return hosts, nil
	}
	var known []string
	for _, stored := range hosts {
		known = append(known, stored.Name)
	}
	for _, name := range names {
		if _, found := slices.BinarySearch(known, name); !found {
			return nil, store.NotFound("host", name, known)
		}
	}
	return slices.DeleteFunc(hosts, func(stored host.Host) bool { return !slices.Contains(names, stored.Name) }), nil
}
