package enrol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/wire"

	"caravan/agent/protocol"
	"caravan/internal/engine/catchup"
	"caravan/internal/engine/fleet"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/wait"
)

const (
	// upgradesAtOnce stays under the logins that sshd lets begin together.
	upgradesAtOnce = 8
	// answerTimeout is how long an agent gets to say how old it is.
	answerTimeout = 8 * time.Second
)

// UpgraderDependencies are what an Upgrader works with.
type UpgraderDependencies struct {
	Store     *store.Store
	Keys      *Keys
	Agents    fleet.Agents
	Providers provider.Registry
	Plugins   *plugin.Registry
	Notes     *catchup.Notes
	Timeouts  fleet.Timeouts
}

// Upgrader replaces the agents that are older than this worker relies on. Their services keep running.
type Upgrader struct {
	store     *store.Store
	keys      *Keys
	agents    fleet.Agents
	providers provider.Registry
	plugins   *plugin.Registry
	notes     *catchup.Notes
	timeouts  fleet.Timeouts
}

// NewUpgrader returns an upgrader.
func NewUpgrader(d UpgraderDependencies) *Upgrader {
	return &Upgrader{
		store: d.Store, keys: d.Keys, agents: d.Agents, providers: d.Providers, plugins: d.Plugins, notes: d.Notes, timeouts: d.Timeouts,
	}
}

// UpgradeAgents replaces the outdated agents and tells them what to guard. It returns how many are left for a later try.
func (u *Upgrader) UpgradeAgents(ctx context.Context) (left int, _ error) {
	nodes, err := u.store.AllNodes(ctx)
	if err != nil {
		return 0, fmt.Errorf("listing the nodes: %w", err)
	}
	outdated := map[string][]store.Node{}
	for _, node := range nodes {
		if node.AgentLevel < protocol.Level && node.KeyState == store.KeyAccepted {
			outdated[node.ClusterUID] = append(outdated[node.ClusterUID], node)
		}
	}
	var failures []error
	for uid, nodes := range outdated {
		upgraded, err := u.upgradeCluster(ctx, uid, nodes)
		left += len(nodes) - upgraded
		failures = append(failures, err)
	}
	return left, errors.Join(failures...)
}

// upgradeCluster replaces no agent while the cluster has a change under way. One that is new already is briefed all the same.
func (u *Upgrader) upgradeCluster(ctx context.Context, uid string, nodes []store.Node) (upgraded int, _ error) {
	open, err := u.store.OpenChanges(ctx, uid)
	if err != nil {
		return 0, err
	}
	briefs, err := u.briefsOf(ctx, uid)
	if err != nil {
		return 0, err
	}
	outcomes := fanout.Regardless(upgradesAtOnce, nodes, func(node store.Node) error {
		return u.upgrade(ctx, node, briefs[node.Name], len(open) == 0)
	})
	var failures []error
	for i, err := range outcomes {
		if err == nil {
			upgraded++
		} else if !errors.Is(err, protocol.ErrUnreachable) && !errors.Is(err, wire.ErrBusy) {
			failures = append(failures, fmt.Errorf("replacing the agent of %s: %w", nodes[i].Name, err))
		}
	}
	if upgraded > 0 {
		// The records may be those of a backup from before an earlier upgrade.
		if err := u.notes.Renew(ctx, uid); err != nil {
			failures = append(failures, fmt.Errorf("leaving the records of cluster %s with its nodes: %w", uid, err))
		}
	}
	return upgraded, errors.Join(failures...)
}

func (u *Upgrader) briefsOf(ctx context.Context, uid string) (map[string]*protocol.Brief, error) {
	record, err := u.store.ClusterByUID(ctx, uid)
	if err != nil {
		return nil, err
	}
	revision, err := u.store.CurrentRevision(ctx, record)
	if err != nil {
		return nil, err
	}
	software, err := u.plugins.Get(ctx, record.PluginName)
	if err != nil {
		return nil, err
	}
	briefs := revision.Briefs(software.Description)
	for node := range revision.Cluster.Nodes() {
		brief := cmp.Or(briefs[node.Name], &protocol.Brief{})
		// A member has had its data, even if it was wiped before any agent could look.
		brief.Filled = software.NeverEmpty(node.Group)
		briefs[node.Name] = brief
	}
	return briefs, nil
}

func (u *Upgrader) upgrade(ctx context.Context, node store.Node, brief *protocol.Brief, isIdle bool) error {
	level := func() (int, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		seen, err := u.agents.Inspect(ctx, node.Target(), protocol.InspectRequest{Bare: true})
		return seen.Level, err
	}
	found, err := level()
	if err != nil {
		return err
	}
	if found < protocol.Level && !isIdle {
		return wire.ErrBusy
	}
	if upgrader, can := u.providers[node.Provider].(provider.AgentUpgrader); can && found < protocol.Level {
		if err := upgrader.UpgradeAgent(ctx, node.ClusterUID, node.Name); err != nil {
			return err
		}
		wait.Until(ctx, u.timeouts.Unreachable, func() bool {
			found, err = level()
			return err == nil
		})
	}
	if found < protocol.Level {
		return cmp.Or(err, errors.New("the agent program that the worker has is an old one; install Caravan's programs together"))
	}
	// A node that is no member yet gets its brief when its change has made it one.
	if brief == nil && !isIdle {
		return wire.ErrBusy
	}
	if _, err := u.agents.Apply(ctx, node.Target(), protocol.ApplyRequest{Brief: brief}); err != nil {
		return err
	}
	_, err = u.keys.edit(ctx, node, func(node *store.Node) error {
		node.AgentLevel = found
		return nil
	})
	return err
}
