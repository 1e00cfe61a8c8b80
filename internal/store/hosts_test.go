package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/host"
)

func TestAHostHasOneNodeWhicheverWorkerAsks(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, database string) {
		ctx, replica := t.Context(), must(Open(t.Context(), database, make([]byte, KeySize)))
		defer replica.Close()
		keys, named := host.PrivateKeys{SSH: "secret"}, func(name string) host.Host { return host.Host{Project: "p", Spec: host.Spec{Name: name}} }
		require.NoError(t, errors.Join(s.SaveHost(ctx, named("a"), keys), s.SaveHost(ctx, named("b"), keys)))
		assert.Equal(t, keys, must(replica.PrivateKeys(ctx, named("a"))))

		var racers sync.WaitGroup
		var wins atomic.Int32
		for i := range 16 {
			racers.Go(func() {
				owner := fmt.Sprint("u", i)
				err := []*Store{s, replica}[i%2].Write(ctx, owner, func(q Queries) error {
					return errors.Join(q.ReserveHost(ctx, "p", "a", "one."+owner), q.ReserveHost(ctx, "p", "b", "two."+owner))
				})
				if err == nil {
					wins.Add(1)
				} else {
					assert.ErrorIs(t, err, ErrHostTaken)
				}
			})
		}
		racers.Wait()
		require.EqualValues(t, 1, wins.Load())
		state := func(name string) string { return must(replica.Host(ctx, "p", name)).State }
		node := must(s.Host(ctx, "p", "a")).ReservedFor
		_, owner := host.SplitNodeID(node)

		require.ErrorIs(t, s.OccupyHost(ctx, "one.other"), ErrHostTaken)
		require.NoError(t, errors.Join(s.OccupyHost(ctx, node), replica.OccupyHost(ctx, node), s.CancelReservations(ctx, owner), s.SaveHost(ctx, named("a"), keys)))
		assert.Equal(t, []string{host.InUse, host.Free}, []string{state("a"), state("b")})
		require.ErrorIs(t, s.DeleteHost(ctx, named("a")), ErrHostTaken)
		require.ErrorIs(t, s.ReserveHost(ctx, "p", "a", "one.other"), ErrHostTaken)

		// The same cluster may plan a successor, which gets the host only once it is clean.
		next := "next." + owner
		require.NoError(t, errors.Join(s.ReserveHost(ctx, "p", "a", next), s.FenceHost(ctx, node)))
		require.ErrorIs(t, s.OccupyHost(ctx, next), ErrHostTaken)
		require.NoError(t, errors.Join(s.VacateHost(ctx, node), s.OccupyHost(ctx, next), replica.VacateHost(ctx, node)))
		assert.Equal(t, next, must(s.Host(ctx, "p", "a")).Node, "a late cleaner frees nothing")

		require.NoError(t, errors.Join(s.PlaceVolume(ctx, "v1", named("b")), s.PlaceVolume(ctx, "v2", named("b"))))
		assert.ElementsMatch(t, []string{"v1", "v2"}, must(s.HostOfVolume(ctx, "v1")).Volumes)
		assert.Len(t, must(s.AbandonedVolumes(ctx)), 2)
		require.NoError(t, s.DeleteHost(ctx, named("b")))
		assert.Empty(t, must(s.AbandonedVolumes(ctx)))
	})
}

func TestHostsAreSelectedByTheirNodes(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, _ string) {
		ctx := t.Context()
		add := func(name, node string, systemd bool) {
			h := host.Host{Project: "p", Spec: host.Spec{Name: name}, Hardware: host.Hardware{Systemd: systemd}}
			h.Labels = map[string]string{"note": `"systemd":true`}
			require.NoError(t, s.SaveHost(ctx, h, host.PrivateKeys{}))
			if node != "" {
				require.NoError(t, s.ReserveHost(ctx, "p", name, node))
				require.NoError(t, s.OccupyHost(ctx, node))
			}
		}
		add("bare", "one.uid", false)
		add("fenced", "two.uid", true)
		add("free", "", false)
		add("looked-after", "one.otheruid", true)
		require.NoError(t, s.FenceHost(ctx, "two.uid"))

		namesOf := func(hosts []host.Host) (names []string) {
			for _, h := range hosts {
				names = append(names, h.Name)
			}
			return names
		}
		assert.Equal(t, []string{"bare", "fenced"}, namesOf(must(s.HostsToTend(ctx))))
		assert.Equal(t, []string{"bare", "fenced"}, namesOf(must(s.HostsOfCluster(ctx, "uid"))))
		assert.Equal(t, []string{"looked-after"}, namesOf(must(s.HostsOfCluster(ctx, "otheruid"))))
	})
}
