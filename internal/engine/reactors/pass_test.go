package reactors

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/engine/bus"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/internal/wire/reactorstate"
	"caravan/reactor/formula"
)

func TestMain(m *testing.M) {
	formula.ServeIfRenderer()
	m.Run()
}

func TestAfterAnOutageAgentsGetTimeToHearOfAShortInterval(t *testing.T) {
	for beaconSeconds, firstVerdict := range map[float64]time.Duration{1: 39 * time.Second, 10: 30 * time.Second, 20: 30 * time.Second} {
		ctx := t.Context()
		records, err := store.Open(ctx, filepath.Join(t.TempDir(), "db"), make([]byte, store.KeySize))
		require.NoError(t, err)
		defer records.Close()
		loaded, about, err := compile(ctx, wire.ReactorLoad{BeaconSeconds: beaconSeconds, Files: []document.File{
			{Name: "top.sls", Content: []byte("base: {'*': [dead]}")},
			{Name: "dead.sls", Content: []byte("dead: {status.silent: [seconds: 30]}")},
		}})
		require.NoError(t, err)
		require.NoError(t, records.SaveReactor(ctx, "p", store.Reactor{ReactorProgram: about, Version: loaded.version()}))
		require.NoError(t, records.SaveFormulas(ctx, "p", loaded))
		var owner store.Cluster
		owner.UID, owner.Project = "u", "p"
		require.NoError(t, records.SaveCluster(ctx, owner))
		require.NoError(t, records.SaveNode(ctx, store.Node{ID: "n.u", ClusterUID: "u", KeyState: store.KeyAccepted}))

		// A new bus is that of a worker which has just started.
		result, err := New(ctx, Dependencies{Store: records, Bus: bus.New()}).Pass(ctx, reactorstate.PassRequest{Project: "p"})
		require.NoError(t, err)
		assert.InDelta(t, firstVerdict.Seconds(), result.DueIn.Seconds(), 4, "with a beacon every %g s", beaconSeconds)
	}
}
