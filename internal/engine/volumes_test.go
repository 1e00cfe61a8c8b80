package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/document"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

var deletion = wire.Request{Kind: wire.KindDelete}

// leaveVolume returns a harness without a cluster, and the mapping that lends the volume of its last one.
func leaveVolume(t *testing.T, software fake.Plugin, counts ...int) (h *fake.Harness, lent string) {
	h = fake.Running(t, withDisks(software.Spec(counts...), keptVolume))
	h.Must(deletion)
	return h, `[{"device_name":"sdb","volume_id":"` + h.World.Volumes()[0] + `"}]`
}

func TestAClusterMadeOnAVolumeGrows(t *testing.T) {
	h, lent := leaveVolume(t, fake.Quorum{}, 1, 0)
	h.Must(fake.Apply(withDisks(fake.Quorum{}.Spec(1, 0), lent)))
	grown := h.Must(fake.Scale(fake.Voter, 3))
	require.Contains(t, grown.Warnings[0], "further nodes get a blank one")
	require.Len(t, h.World.Volumes(), 3)
	require.Equal(t, 1, h.World.Writes(voter3))
	h.RequireSettled()
}

func TestAVolumeIsNotLentAgainOnceItsNodeHasLeft(t *testing.T) {
	h, lent := leaveVolume(t, fake.Quorum{}, 1, 0)
	h.Must(fake.Apply(withDisks(fake.Quorum{}.Spec(1, 0), lent)))
	h.Must(fake.Replace(voter1))
	h.Must(fake.Scale(fake.Voter, 2))
	require.Len(t, h.World.Volumes(), 3)
	h.RequireSettled()
}

func TestLendingAVolumeToANodeThatJoinsIsALoss(t *testing.T) {
	h, lent := leaveVolume(t, fake.Quorum{}, 1, 0)
	h.Must(fake.Apply(fake.Quorum{}.Spec(1, 0)))
	request := fake.Apply(withDisks(fake.Quorum{}.Spec(2, 0), lent))
	requireRefused(t, h, request, voter2+": it takes its data from the other nodes")
	request.AllowDataLoss = true
	h.Must(request)
	require.Len(t, h.World.Volumes(), 1)
}

func TestANewClusterMayLendAVolumeToItsPrimaryButNotToAReplica(t *testing.T) {
	h, lent := leaveVolume(t, fake.Mirror{}, 1, 0)
	onReplica := fake.Mirror{}.Spec(1, 1)
	onReplica.NodeGroups[1].BlockDeviceMapping = document.Value(lent)
	preview, err := h.Preview(fake.Apply(onReplica))
	require.NoError(t, err)
	require.Len(t, preview.Losses, 1)
	require.Equal(t, replica1, preview.Losses[0].Node)
	h.Must(fake.Apply(withDisks(fake.Mirror{}.Spec(1, 1), lent)))
}

func TestThePreviewOfADeleteShowsWhatIsKept(t *testing.T) {
	h := fake.Running(t, withDisks(fake.Quorum{}.Spec(1, 1), keptVolume))
	preview, err := h.Preview(deletion)
	require.NoError(t, err)
	require.Equal(t, "Cluster c would be deleted, with its data, except for 1 kept volume.", plantext.Headline(preview))
	require.Len(t, preview.Steps, 2)
	require.Equal(t, "stop what still runs on "+voter1, preview.Steps[0].Summary)
	require.Contains(t, preview.Steps[1].Summary, "with all data but the kept volumes")

	h.World.TakeTrace()
	require.Empty(t, h.Must(deletion).Warnings)
	require.Equal(t, []string{voter1}, h.World.TakeTrace().Stopped)
}

func TestADeleteWarnsOfAKeptVolumeWhoseServicesWereNotStopped(t *testing.T) {
	h := fake.Running(t, withDisks(fake.Quorum{}.Spec(3, 1), keptVolume))
	h.World.Silence(voter1)
	h.World.Silence(helper1)
	h.World.FailSteps(func(node string, _ protocol.Step) bool { return node == voter2 })
	warnings := h.Must(deletion).Warnings
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0], voter1+" may lack what it had not saved, as its services could not be stopped")
	require.Contains(t, warnings[1], voter2+" may lack what it had not saved, as fake could not be stopped")
}

func TestAReleaseThatIsRepeatedDoesNotWarnOfTheNodesThatAreGone(t *testing.T) {
	h := fake.Running(t, withDisks(fake.Quorum{}.Spec(1, 0), keptVolume))
	ticket, err := h.Admit(deletion)
	require.NoError(t, err)
	_, err = h.Plan(ticket.ID)
	require.NoError(t, err)
	task := wire.Task{Change: ticket.ID, Phase: wire.PhaseSweep}
	h.World.DelayRelease()
	require.Error(t, h.Pieces().Release(t.Context(), task))
	require.NoError(t, h.Pieces().Release(t.Context(), task))
	require.Empty(t, h.Change(ticket.ID).Warnings)
}
