package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	fake "caravan/internal/engine/enginetest"
)

const (
	foreignVolume = `[{"device_name":"sdb","volume_id":"the-clouds"}]`
	// A real cloud would tell the size.
	sizedForeignVolume = `[{"device_name":"sdb","volume_id":"the-clouds","volume_size":2}]`
)

func inACloud(t *testing.T, spec *cluster.Cluster) *fake.Harness {
	h := fake.New(t)
	h.UseBlockDevices()
	h.Must(fake.Apply(spec))
	return h
}

func diskOf(h *fake.Harness, name string) cluster.Disk {
	revision := h.Revision()
	node, _ := revision.Cluster.Node(name)
	disk, _ := node.DataDisk()
	return disk
}

func requireBlankOfTheSameSize(t *testing.T, disk cluster.Disk) {
	require.False(t, disk.Existing)
	require.NotEqual(t, "the-clouds", disk.VolumeID)
	require.Equal(t, 2048, disk.SizeMiB)
}

func TestAClusterMadeOnAForeignVolumeGrowsWithBlankOnes(t *testing.T) {
	h := inACloud(t, withDisks(fake.Quorum{}.Spec(1, 0), sizedForeignVolume))
	require.True(t, diskOf(h, voter1).Foreign)
	grown := h.Must(fake.Apply(withDisks(fake.Quorum{}.Spec(2, 0), foreignVolume)))
	require.Contains(t, grown.Warnings, "group voter: volume the-clouds is for its first node only, so further nodes get a blank one")
	requireBlankOfTheSameSize(t, diskOf(h, voter2))
}

func TestAForeignVolumeIsNotLentAgainOnceItsNodeHasLeft(t *testing.T) {
	h := inACloud(t, withDisks(fake.Quorum{}.Spec(1, 0), sizedForeignVolume))
	h.Must(fake.Replace(voter1))
	h.Must(fake.Apply(withDisks(fake.Quorum{}.Spec(2, 0), foreignVolume)))
	requireBlankOfTheSameSize(t, diskOf(h, voter3))
}

func TestAForeignVolumeForANodeThatJoinsIsWarnedOf(t *testing.T) {
	h := inACloud(t, fake.Quorum{}.Spec(1, 0))
	grown := h.Must(fake.Apply(withDisks(fake.Quorum{}.Spec(2, 0), foreignVolume)))
	require.Contains(t, grown.Warnings, voter2+": it takes its data from the other nodes, in the place of what volume the-clouds has")
	require.True(t, diskOf(h, voter2).Foreign)
}

func TestAForeignVolumeIsRefusedForTwoNewNodes(t *testing.T) {
	h := fake.New(t)
	h.UseBlockDevices()
	_, err := h.Preview(fake.Apply(withDisks(fake.Quorum{}.Spec(3, 0), foreignVolume)))
	require.ErrorContains(t, err, "can be attached to one node only")
}
