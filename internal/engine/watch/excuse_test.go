package watch_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// during runs a request, and calls a function after each of its stages that restarts a node.
func (r *rig) during(request wire.Request, restarted func(node string)) store.Change {
	r.After = func(task wire.Task) {
		p, err := r.Store.Plan(r.t.Context(), task.Change)
		require.NoError(r.t, err)
		if task.Phase == wire.PhaseRoll && p.Stages[task.Stage].Restarts {
			restarted(p.Stages[task.Stage].Nodes()[0])
		}
	}
	return r.Run(request)
}

var restart = wire.Request{Kind: wire.KindRestart}

func TestTheRestartsOfAChangeRaiseNothingHoweverSlow(t *testing.T) {
	for name, test := range map[string]struct {
		spec *cluster.Cluster
		// othersWait is set where a node's restart leaves the others running and not ready.
		othersWait bool
	}{
		"three voters": {fake.Quorum{}.Spec(3, 1), false},
		"two voters":   {fake.Quorum{}.Spec(2), true},
		"replicas":     {fake.Mirror{}.Spec(1, 2), true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.spec)
			restarts := 0
			change := r.during(restart, func(restarting string) {
				restarts++
				r.edit = func(node string, seen *protocol.Inspection) {
					status := seen.Services["fake"]
					status.Ready = node != restarting && !test.othersWait
					if node == restarting {
						status.PID = 0
					}
					seen.Services["fake"] = status
				}
				r.pass(time.Minute)
				assert.Equal(t, green, r.colour())
				r.edit = nil
			})
			assert.Equal(t, wire.StateSucceeded, change.State)
			assert.Greater(t, restarts, 1)
			r.pass(time.Minute)
			assert.Empty(t, r.turns())
		})
	}
}

func TestAddingRemovingAndRewritingRaiseNothing(t *testing.T) {
	r := threeVoters(t)
	r.After = func(wire.Task) { r.pass(25 * time.Second) }
	tuned := fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(5), fake.Tuned))
	for _, request := range []wire.Request{tuned, fake.Replace(voter(1)), fake.Scale(fake.Voter, 1)} {
		r.Must(request)
		r.pass(time.Second)
		assert.Equal(t, green, r.colour())
		assert.Empty(t, r.turns())
		// A change is stamped by the real clock, so this one goes back to that.
		r.jump(time.Since(r.clock()))
		r.pass(25 * time.Second)
	}
}

func TestAChangeExcusesNeitherAnotherNodeNorTheQuorum(t *testing.T) {
	r := threeVoters(t)
	r.during(restart, func(node string) {
		r.After = nil
		other := slices.DeleteFunc(r.World.Nodes(), func(name string) bool { return name == node })[0]
		r.World.Crash(other)
		r.pass(promised)
		assert.Equal(t, yellow, r.colour())
		r.World.Crash(node)
		r.pass(promised)
		assert.Equal(t, red, r.colour())
		r.World.Heal()
		r.pass(promised)
	})
	assert.Equal(t, []string{yellow, red, green}, r.turns())
}

func TestAChangeThatStandsStillExcusesNothingInTheEnd(t *testing.T) {
	r := threeVoters(t)
	r.during(restart, func(node string) {
		r.After = nil
		r.World.Crash(node)
		r.jump(31 * time.Minute)
		r.pass(promised)
		assert.Equal(t, yellow, r.colour())
		r.World.Heal()
	})
	assert.Equal(t, []string{yellow}, r.turns())
}

func TestAStuckChangeIsYellowAtOnceAndItsRetryGreenAtOnce(t *testing.T) {
	r := threeVoters(t)
	writes := func(_ string, step protocol.Step) bool { return step.WriteFile != nil }
	r.World.FailStepsLate(writes)
	r.World.FailUndos(writes)
	require.True(t, r.Run(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(3), fake.Tuned))).Stuck)
	assert.Equal(t, unknown, r.colour(), "the green is from before the change")
	r.pass(time.Second)
	assert.Equal(t, yellow, r.amiss()["change"])

	r.World.Heal()
	r.Must(wire.Request{Kind: wire.KindRetry})
	r.pass(time.Second)
	assert.Equal(t, []string{yellow, green}, r.turns())
}

func TestANodeThatIsBeingReplacedIsNotGreenBeforeItIs(t *testing.T) {
	r := threeVoters(t)
	r.World.LoseHost(voter(1))
	r.pass(promised)
	r.After = func(wire.Task) {
		r.pass(15 * time.Second)
		assert.Equal(t, yellow, r.colour())
	}
	r.Must(fake.Replace(voter(1)))
	r.pass(time.Second)
	assert.Equal(t, []string{yellow, green}, r.turns())
}

func TestADeleteRaisesNothing(t *testing.T) {
	r := threeVoters(t)
	r.After = func(wire.Task) { r.pass(time.Minute) }
	r.Must(wire.Request{Kind: wire.KindDelete})
	r.pass(time.Minute)
	assert.Zero(t, r.notices())
}

func TestAClusterThatWasNeverCreatedIsUnknown(t *testing.T) {
	h := fake.New(t)
	h.Run(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(3), fake.NeverReady)))
	h.Engine.Watcher.Start(t.Context())
	rows, err := h.Engine.Watcher.Summaries(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, unknown, rows[0].Health.Status)
}

func TestTheListIsGreenStraightAfterAChange(t *testing.T) {
	h := fake.New(t)
	h.Engine.Watcher.Start(t.Context())
	for _, request := range []wire.Request{fake.Apply(fake.Quorum{}.Spec(3)), fake.Scale(fake.Voter, 5), restart} {
		h.Must(request)
		rows, err := h.Engine.Watcher.Summaries(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, green, rows[0].Health.Status)
	}
}

func TestARestoreStopsEveryNodeAndRaisesNothing(t *testing.T) {
	r := threeVoters(t)
	backup := r.BackUp()
	wasDown := false
	r.After = func(wire.Task) {
		wasDown = wasDown || r.Health().Status == red
		r.pass(promised)
	}
	r.Must(fake.Restore(backup.ID))
	r.pass(time.Second)
	assert.True(t, wasDown)
	assert.Equal(t, green, r.colour())
	assert.Empty(t, r.turns())
}

func TestANodeThatDiesAfterItsRestartIsNotExcused(t *testing.T) {
	r := threeVoters(t)
	var restarted []string
	r.during(restart, func(node string) {
		restarted = append(restarted, node)
		if len(restarted) == 2 {
			r.World.Crash(restarted[0])
			r.pass(promised)
			r.World.Heal()
		}
	})
	assert.Equal(t, []string{yellow}, r.turns())
}

func TestASoakExcusesNoOutage(t *testing.T) {
	r := newRig(t, fake.Mirror{}.Spec(1, 2))
	var colour string
	r.After = func(task wire.Task) {
		p, err := r.Store.Plan(t.Context(), task.Change)
		require.NoError(t, err)
		if task.Phase != wire.PhaseRoll || p.Stages[task.Stage].SoakSeconds == 0 || colour != "" {
			return
		}
		r.edit = func(_ string, seen *protocol.Inspection) {
			status := seen.Services["fake"]
			status.Ready = false
			seen.Services["fake"] = status
		}
		r.pass(promised)
		colour = r.colour()
		r.edit = nil
	}
	r.Must(fake.Apply(fake.SetLevel(fake.Mirror{}.Spec(1, 2), fake.Tuned)))
	assert.Equal(t, red, colour)
}

func TestAChangesOwnFilesAreNoDriftOnTheWayBack(t *testing.T) {
	r := threeVoters(t)
	r.during(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(3), fake.Tuned)), func(restarted string) {
		r.After = nil
		for _, node := range r.World.Nodes() {
			if node != restarted {
				r.World.Crash(node)
			}
		}
		r.pass(promised)
		r.World.Heal()
		r.pass(promised)
	})
	assert.Equal(t, []string{red, green}, r.turns())
}

func TestAHostThatARollRebootsRaisesNothingHoweverSlow(t *testing.T) {
	r := threeVoters(t)
	reboots := 0
	r.After = func(wire.Task) {
		for _, node := range r.World.TakeTrace().Rebooted {
			reboots++
			r.World.Silence(node)
			r.pass(2 * time.Minute)
			r.World.Heal()
		}
	}
	r.Must(wire.Request{Kind: wire.KindRoll, Roll: &wire.Roll{Reboot: true}})
	r.pass(time.Minute)
	assert.Equal(t, 3, reboots)
	assert.Empty(t, r.turns())
}

func TestAStoppedClusterRaisesNothingThoughItsHostsAreOff(t *testing.T) {
	r := threeVoters(t)
	r.After = func(wire.Task) { r.pass(25 * time.Second) }
	r.Must(wire.Request{Kind: wire.KindStop})
	r.pass(time.Second)
	assert.Equal(t, wire.HealthStopped, r.colour())
	r.World.Silence(voter(1))
	r.pass(time.Minute)
	assert.Equal(t, wire.HealthStopped, r.colour())

	r.World.Heal()
	r.Must(wire.Request{Kind: wire.KindStart})
	r.pass(time.Second)
	assert.Equal(t, green, r.colour())
	assert.Zero(t, r.notices())
}
