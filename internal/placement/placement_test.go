package placement_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/placement"
	"caravan/internal/provider"
)

func group(name string, nodes int) cluster.NodeGroup {
	return cluster.NodeGroup{AntiAffinityGroup: name, Instances: make([]cluster.Instance, nodes)}
}

// The hosts are made from a placement that works, so one must be found.
func TestMembersNeverShareARack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := cluster.Cluster{FailureDomain: "rack"}
		var hosts []provider.Host
		for _, name := range []string{"", "a", "b", "c"} {
			racks := rapid.SliceOfDistinct(rapid.IntRange(1, 4), rapid.ID).Draw(t, "racks")
			c.NodeGroups = append(c.NodeGroups, group(name, len(racks)))
			for _, rack := range racks {
				hosts = append(hosts, provider.Host{Name: fmt.Sprintf("%d%s", rack, name), Labels: map[string]string{"rack": fmt.Sprint(rack)}})
			}
		}
		warnings, err := placement.Place(&c, nil, rapid.Permutation(hosts).Draw(t, "hosts"))
		require.NoError(t, err)
		require.Empty(t, warnings)
		seen := map[string]bool{}
		for node := range c.Nodes() {
			rack := node.Group.AntiAffinityGroup + " in " + node.Host[:1]
			require.False(t, seen[node.Host] || seen[rack] && node.Group.AntiAffinityGroup != "", rack)
			seen[node.Host], seen[rack] = true, true
		}
	})
}

func TestTooFewDomains(t *testing.T) {
	c := cluster.Cluster{FailureDomain: "rack", NodeGroups: []cluster.NodeGroup{group("a", 2)}}
	c.NodeGroups[0].Instances[0].Host = "old"
	rack := map[string]string{"rack": "1"}
	_, err := placement.Place(&c, nil, []provider.Host{{Name: "old", Labels: rack, Taken: true}, {Name: "same rack", Labels: rack}, {Name: "no rack"}})
	require.ErrorContains(t, err, "(1 needed for other nodes, or in a rack that the anti-affinity group a uses already; 1 not free; 1 without the label rack)")

	c = cluster.Cluster{NodeGroups: []cluster.NodeGroup{group("a", 2), group("alone", 1)}}
	warnings, err := placement.Place(&c, nil, []provider.Host{{Name: "laptop", Shared: true}})
	require.NoError(t, err)
	assert.Equal(t, []string{"members of the anti-affinity group a share a host, because the provider has too few"}, warnings)
}
