package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/provider"
)

// confine gives the services of the revision's layout the account and the limits that its cluster asks for.
func (r *Revision) confine(description plugin.Description) {
	var account string
	if r.Cluster.IsUnprivileged() {
		account = description.Account
	}
	for node := range r.Cluster.Nodes() {
		state, isManaged := r.Layout.Nodes[node.Name]
		if !isManaged {
			continue
		}
		state.Services = slices.Clone(state.Services)
		for i, service := range state.Services {
			state.Services[i].Env.Account = cmp.Or(service.Env.Account, state.Env.Account, account)
			if flavor := r.Flavors[node.Flavor()]; r.Cluster.EnforceFlavors {
				state.Services[i].Limits = &protocol.Limits{MemoryMiB: flavor.RAMMiB, Cores: flavor.VCPUs}
			}
		}
		r.Layout.Nodes[node.Name] = withFilesForAccount(state, node)
	}
}

// withFilesForAccount lets the account's group read what only the owner could. The files stay root's, so the software
// cannot change what root's own commands read and run.
func withFilesForAccount(state plugin.NodeState, node cluster.Node) plugin.NodeState {
	const ownerReadsAndRuns = 0o500
	account := accountOf(state, node)
	state.Files = slices.Clone(state.Files)
	for i, file := range state.Files {
		if file.Mode != 0 && slices.Contains(account.Reads, file.Path) {
			state.Files[i].Mode |= file.Mode & ownerReadsAndRuns >> 3
		}
	}
	return state
}

// accountOf says what a node's account has. It is the zero value for a node without one.
func accountOf(state plugin.NodeState, node cluster.Node) protocol.Account {
	account := protocol.Account{Name: state.AccountName()}
	if account.Name == "" {
		return account
	}
	owned := slices.Clone(state.Owns)
	if len(owned) == 0 {
		owned = slices.Clone(state.Disks)
	}
	var read []string
	data, _ := node.DataDisk()
	for _, device := range node.Disks {
		// A setting may put the software's files on any spare disk.
		if device.Path == data.Path || device.Root {
			read = append(read, device.Path)
		} else {
			owned = append(owned, device.Path)
		}
	}
	for _, file := range state.Files {
		if file.OnChange == plugin.Once {
			owned = append(owned, file.Path)
		} else {
			read = append(read, file.Path)
		}
	}
	// Sorted, a directory comes before what is in it.
	slices.Sort(owned)
	isOwned := func(path string) bool {
		isWithin := func(dir string) bool { return protocol.IsWithin(path, dir) }
		return isWithin(protocol.SharedDir) || slices.ContainsFunc(account.Owns, isWithin)
	}
	for _, path := range owned {
		if !isOwned(path) {
			account.Owns = append(account.Owns, path)
		}
	}
	account.Reads = slices.DeleteFunc(read, isOwned)
	return account
}

// compareAccounts also repeats an account that stays, before a start, which gives it what root has put in its directories since.
// One that an abandoned change has left is taken back then. It goes by the layouts, since a stopped node keeps its account.
func (d *delta) compareAccounts(from, to plugin.NodeState, node cluster.Node, live Report) {
	before, after := accountOf(from, node), accountOf(to, node)
	changes := before.Name != after.Name || !slices.Equal(before.Owns, after.Owns)
	isInvolved := after.Name != "" || live.Account != ""
	if changes || isInvolved && len(d.start) > 0 {
		d.account = &after
	}
}

func accountStep(account *protocol.Account) protocol.Step {
	summary := "give the data to the account " + account.Name
	if account.Name == "" {
		summary = "give the data back to root"
	}
	return protocol.Step{Summary: summary, UseAccount: account}
}

// stepEnv is the environment of a plugin's commands on a node. While a change gives or takes the node's account,
// they ask for it, and the agent runs them as whoever has the data at that moment.
func (b *builder) stepEnv(node string) protocol.Environment {
	return asAccount(b.state(node).Env, cmp.Or(b.To.accountOn(node), b.From.accountOn(node)))
}

func (r *Revision) accountOn(node string) string { return r.Layout.Nodes[node].AccountName() }

func asAccount(env protocol.Environment, account string) protocol.Environment {
	env.Account = cmp.Or(account, env.Account)
	return env
}

// warnOfConfinement says what the change means for the nodes that exist. New ones were looked at with their hosts.
func (b *builder) warnOfConfinement(context.Context) error {
	var gaining, losing []string
	unlimited := map[string][]string{}
	for _, node := range without(b.To.Cluster.NodeNames(), b.Add...) {
		had := b.From.accountOn(node) != ""
		has := b.To.accountOn(node) != ""
		if has && !had {
			gaining = append(gaining, node)
		} else if had && !has {
			losing = append(losing, node)
		}
		if why := b.Live.Nodes[node].WhyNoLimits; why != "" && b.To.Cluster.EnforceFlavors && b.To.Cluster.Provider != provider.Default {
			unlimited[why] = append(unlimited[why], node)
		}
	}
	if len(gaining) > 0 {
		b.warn("the data of %s goes to an unprivileged account, as which the services then run", Describe(gaining))
	}
	if len(losing) > 0 {
		b.warn("the data of %s goes back to root, as which the services then run", Describe(losing))
	}
	for _, why := range slices.Sorted(maps.Keys(unlimited)) {
		b.warn("the flavor is not enforced on %s: %s", Describe(unlimited[why]), why)
	}
	if b.To.Cluster.EnforceFlavors && b.To.Cluster.Provider == provider.Default {
		b.warn("flavors are not enforced: the local provider sets no limits")
	}
	return nil
}
