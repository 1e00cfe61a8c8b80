package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	fake "caravan/internal/engine/enginetest"
	"caravan/internal/wire"
)

func TestACheckThatTurnsRedStopsARollUnlessItIsIgnored(t *testing.T) {
	for state, ignored := range map[string][]string{wire.StateRolledBack: nil, wire.StateSucceeded: {"copies"}} {
		h := fake.Running(t, fake.SetLevel(fake.Mirror{}.Spec(1, 2), fake.Fussy))
		h.After = func(task wire.Task) {
			if task.Phase == wire.PhaseRoll && task.Stage == 0 {
				h.World.Crash("c-replica-002")
			}
		}
		change := h.Run(wire.Request{Kind: wire.KindRestart, IgnoreChecks: ignored})
		assert.Equal(t, state, change.State)
		if ignored == nil {
			assert.Contains(t, change.Reason(), "the check copies is red: c-replica-002 is behind")
			assert.NotContains(t, h.World.TakeTrace().Stopped, "c-primary-001")
		}
	}
}
