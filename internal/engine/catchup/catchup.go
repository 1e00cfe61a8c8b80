package catchup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Run compares every cluster that is on record, or that has nodes, with what those know. It reports the ones that differ.
func (n *Notes) Run(ctx context.Context, request wire.CatchUpRequest, actor string) ([]wire.CaughtUp, error) {
	found, err := n.findNodes(ctx)
	if err != nil {
		return nil, err
	}
	records, err := n.store.Clusters(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("listing the clusters: %w", err)
	}
	uids := slices.Collect(maps.Keys(found))
	for _, record := range records {
		uids = append(uids, record.UID)
	}
	slices.Sort(uids)

	reports := []wire.CaughtUp{}
	for _, uid := range slices.Compact(uids) {
		isExcepted := slices.ContainsFunc(request.Except, func(change string) bool { return strings.Contains(change, "/"+uid+"/") })
		c := comparison{Notes: n, found: found[uid], actor: actor, dryRun: request.DryRun, excepted: isExcepted}
		c.report.UID = uid
		if err := c.run(ctx); err != nil {
			return reports, fmt.Errorf("catching up with the cluster %s: %w", cmp.Or(c.report.Cluster, uid), err)
		}
		if c.report.ToRevision != c.report.FromRevision || len(c.report.Problems) > 0 {
			reports = append(reports, c.report)
		}
	}
	if request.DryRun {
		// The volumes of the clusters that would catch up are not on record yet.
		return reports, nil
	}
	strays, err := n.strayVolumes(ctx)
	return append(reports, strays...), err
}

// findNodes maps the UID of a cluster to the nodes that it has, on record or not.
func (n *Notes) findNodes(ctx context.Context) (map[string][]provider.Found, error) {
	byOwner := map[string][]provider.Found{}
	for name, source := range n.providers {
		finder, can := source.(provider.Finder)
		if !can {
			continue
		}
		found, err := finder.FindNodes(ctx)
		if err != nil {
			return nil, fmt.Errorf("looking for the nodes of the %s provider: %w", name, err)
		}
		for _, node := range found {
			byOwner[node.Owner] = append(byOwner[node.Owner], node)
		}
	}
	return byOwner, nil
}

// comparison is the catching up with one cluster.
type comparison struct {
	*Notes
	found            []provider.Found
	actor            string
	dryRun, excepted bool
	report           wire.CaughtUp
}

func (c *comparison) problem(format string, args ...any) {
	c.report.Problems = append(c.report.Problems, fmt.Sprintf(format, args...))
}

func (c *comparison) run(ctx context.Context) error {
	uid := c.report.UID
	record, err := c.store.ClusterByUID(ctx, uid)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	nodes, err := c.store.Nodes(ctx, uid)
	if err != nil {
		return err
	}
	c.report.Project, c.report.Cluster = record.Project, record.Name
	c.report.FromRevision, c.report.ToRevision = record.Revision, record.Revision

	witnesses := c.witnesses(nodes)
	said := c.read(ctx, uid, withTheRest(witnesses, nodes))
	isVouchedFor := slices.ContainsFunc(witnesses, func(witness protocol.Target) bool { return slices.Contains(said.answered, witness) })
	if err := c.noteSilence(ctx, record, len(nodes) > 0 && !isVouchedFor); err != nil {
		return err
	}
	if newest := said.newest; newest != nil && newest.Revision.Number > record.Revision {
		c.report.Project, c.report.Cluster = newest.Cluster.Project, newest.Cluster.Name
		if taken, err := c.take(ctx, newest); err != nil || !taken {
			return err
		}
		c.report.ToRevision, record = newest.Revision.Number, newest.Cluster
		clear(nodes)
		for _, node := range newest.Nodes {
			nodes[node.Name] = node
		}
	}
	if said.highest > record.Revision {
		c.problem("its nodes have the records of revision %d, which cannot be decrypted; "+
			"if the secret key has been rotated since the backup, add the newer key, and catch up once more", said.highest)
	}
	for _, node := range c.found {
		if _, known := nodes[node.Name]; !known {
			c.problem("%s is in no record, and in no copy of the records that a node has given", node.Name)
		}
	}
	return c.claimHosts(ctx, record, nodes)
}

// noteSilence marks records that no node has vouched for, so that no change builds on them while the nodes are away.
func (c *comparison) noteSilence(ctx context.Context, record store.Cluster, isSilent bool) error {
	unconfirmed := 0
	if isSilent && record.Revision > 0 {
		unconfirmed = record.Revision
		c.problem("none of its nodes answers, so the records may be out of date; " +
			"bring one back and catch up once more, or delete the cluster if that was done since the backup")
	}
	if c.dryRun || record.UnconfirmedRevision == unconfirmed {
		return nil
	}
	return c.store.Write(ctx, record.Ref().LifecycleID(), func(q store.Queries) error {
		current, err := q.ClusterByUID(ctx, record.UID)
		if err != nil {
			return err
		}
		current.UnconfirmedRevision = unconfirmed
		return q.SaveCluster(ctx, current)
	})
}

// witnesses are the nodes that should have a newer note if there is one: the holders on record, those that have taken over if
// these have left, and every node that is not on record.
func (c *comparison) witnesses(nodes map[string]store.Node) (targets []protocol.Target) {
	remaining := map[string]store.Node{}
	for _, found := range c.found {
		if node, known := nodes[found.Name]; known {
			remaining[found.Name] = node
		}
	}
	for _, node := range slices.Concat(Holders(nodes), Holders(remaining)) {
		if !slices.Contains(targets, node.Target()) {
			targets = append(targets, node.Target())
		}
	}
	for _, found := range c.found {
		if _, known := nodes[found.Name]; !known {
			targets = append(targets, store.Node{ID: cluster.NodeID(found.Owner, found.Name), Machine: found.Machine}.Target())
		}
	}
	return targets
}

// withTheRest adds the other nodes on record. Any of them may be a holder by now, since a node that could not be removed
// looks as if it had never left.
func withTheRest(witnesses []protocol.Target, nodes map[string]store.Node) []protocol.Target {
	targets := slices.Clone(witnesses)
	for _, node := range nodes {
		if node.KeyState == store.KeyAccepted && !slices.Contains(witnesses, node.Target()) {
			targets = append(targets, node.Target())
		}
	}
	return targets
}

// claimHosts puts each node's host, and its volumes there, on record. A host may be added again only after its node is.
func (c *comparison) claimHosts(ctx context.Context, record store.Cluster, nodes map[string]store.Node) error {
	volumes, err := c.store.Volumes(ctx, record.Project)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		node := nodes[name]
		if node.Host == "" {
			continue
		}
		on, err := c.store.Host(ctx, record.Project, node.Host)
		if errors.Is(err, store.ErrNotFound) {
			c.problem("the host of %s is not on record; add %s again with `caravan host add`, and catch up once more", name, node.Host)
			continue
		}
		if err != nil {
			return err
		}
		isThere := slices.ContainsFunc(c.found, func(found provider.Found) bool { return found.Name == name })
		// A host that has another node on record is taken over only if it says itself that it has this one.
		if c.dryRun || on.Node == node.ID || on.Node != "" && !isThere {
			continue
		}
		if err := c.claimHost(ctx, on, node, volumes); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) claimHost(ctx context.Context, on host.Host, node store.Node, volumes []disk.Volume) error {
	return c.store.Write(ctx, node.ClusterUID, func(q store.Queries) error {
		for _, volume := range volumes {
			if volume.Node != node.ID {
				continue
			}
			if err := q.PlaceVolume(ctx, volume.ID, on); err != nil {
				return err
			}
		}
		return q.ReclaimHost(ctx, on.Project, on.Name, node.ID)
	})
}
