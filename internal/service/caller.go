package service

import (
	"context"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Caller is a token, with the project that this call is about. Every caller may read that project.
type Caller struct{ wire.Token }

// roles lists the roles from the weakest.
func roles() []string {
	return []string{wire.RoleReader, wire.RolePlanner, wire.RoleMember, wire.RoleAdmin}
}

func (c Caller) is(role string) bool {
	needed := slices.Index(roles(), role)
	return needed >= 0 && slices.Index(roles(), c.Role) >= needed
}

// Require refuses a caller whose role is weaker than the one named.
func (c Caller) Require(role string) error {
	if !c.is(role) {
		return refuse(Forbidden, "this needs the role %s, and the token has %s", role, c.Role)
	}
	return nil
}

// mayAsk lets a planner preview. Only a member may go further, and only an admin override a policy.
func (c Caller) mayAsk(dryRun bool, override string) error {
	switch {
	case override != "":
		return c.mayOverride(override)
	case dryRun:
		return c.Require(wire.RolePlanner)
	}
	return c.Require(wire.RoleMember)
}

func (c Caller) mayOverride(reason string) error {
	if !c.is(wire.RoleAdmin) {
		return refuse(Forbidden, "only an admin may override a cluster's policy, and the token has the role %s", c.Role)
	}
	var problems problem.List
	wire.CheckReason(&problems, "override", reason)
	return problems.Err()
}

// mayBypassApproval is for what touches a cluster's nodes and is no change, so that it cannot wait for an approval.
func (c Caller) mayBypassApproval(record store.Cluster, override, otherWay string) error {
	if override != "" {
		return c.mayOverride(override)
	}
	if record.Policy.RequiresApproval() {
		return refuse(Forbidden, "cluster %s requires approval; %san admin may pass --override REASON", record.Name, otherWay)
	}
	return nil
}

func (c Caller) cluster(name string) wire.ClusterRef {
	return wire.ClusterRef{Project: c.Project, Name: name}
}

// mayRunOn keeps all but admins off the local provider, whose nodes run as the worker's own user.
func (c Caller) mayRunOn(providerName string) error {
	if err := c.Require(wire.RoleMember); err != nil {
		return err
	}
	isLocal := providerName == "" || providerName == provider.Default
	if isLocal && !c.is(wire.RoleAdmin) {
		return refuse(Forbidden, "nodes of the local provider run as the control plane's own user, "+
			"so only an admin may change them or run commands on them")
	}
	return nil
}

// MayChange reports whether the caller may change clusters of a provider.
func (c Caller) MayChange(providerName string) bool { return c.mayRunOn(providerName) == nil }

// mayTouch checks that a cluster exists, and that the caller may act on its nodes.
func (c Caller) mayTouch(ctx context.Context, records *store.Store, name string) error {
	if err := c.Require(wire.RoleMember); err != nil {
		return err
	}
	record, err := records.FindCluster(ctx, c.cluster(name))
	if err != nil {
		return err
	}
	return c.mayRunOn(record.Provider)
}

// seesSecrets is true of those who could read a cluster's secrets on its nodes anyway.
func (c Caller) seesSecrets() bool { return c.is(wire.RoleMember) }

func (c Caller) viewOfCluster(definition cluster.Cluster) cluster.Cluster {
	if c.seesSecrets() {
		return definition
	}
	return secret.MaskCluster(definition)
}

func (c Caller) viewOfDefinition(definition template.Definition) template.Definition {
	if c.seesSecrets() {
		return definition
	}
	return definition.Masked()
}

func (c Caller) viewOfTemplate(stored *template.Template) *template.Template {
	view := *stored
	view.Definition = c.viewOfDefinition(stored.Definition)
	return &view
}
