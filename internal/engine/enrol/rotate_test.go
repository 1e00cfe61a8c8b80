package enrol_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	fake "caravan/internal/engine/enginetest"
	"caravan/internal/engine/enrol"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Whatever is asked for in whatever order, a node is cut off only on request, is then listed, and can be let back in.
func TestNoOrderOfStepsLosesANode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := fake.Running(t, fake.Quorum{}.Spec(1))
		ctx, authorities := t.Context(), h.Engine.Authorities
		origin := authorities.Origin()
		nodesCA := authorities.IssuerDigest()
		// call is what an agent does with a beacon, and with the next.
		call := func() {
			for range 2 {
				nodes, err := h.Store.AllNodes(ctx)
				require.NoError(t, err)
				shouldRenew, err := h.Engine.Keys.NoteAuthority(ctx, nodes[0], nodesCA)
				require.NoError(t, err)
				if shouldRenew {
					nodesCA = authorities.IssuerDigest()
				}
			}
		}
		steps := rapid.SampledFrom([]string{wire.CATrust, wire.CAIssue, wire.CADrop, wire.CAReadmit})
		for range 12 {
			wasTrusted := authorities.Has(nodesCA)
			if wasTrusted && rapid.Bool().Draw(t, "the node calls") {
				call()
			}
			request := wire.CARequest{Step: steps.Draw(t, "step"), LeaveBehind: rapid.Bool().Draw(t, "leave behind")}
			if _, err := authorities.Rotate(ctx, request); err != nil {
				_, isRefusal := problem.From(err)
				require.True(t, isRefusal, err)
			}
			restarted, err := enrol.OpenAuthorities(ctx, h.Store, 0)
			require.NoError(t, err)
			require.Equal(t, authorities.PEM(), restarted.PEM())
			require.Equal(t, origin, restarted.Origin())
			if !authorities.Has(nodesCA) {
				require.True(t, !wasTrusted || request == wire.CARequest{Step: wire.CADrop, LeaveBehind: true})
				status, err := authorities.Status(ctx)
				require.NoError(t, err)
				require.Len(t, status.Behind, 1)
			}
		}
		_, _ = authorities.Rotate(ctx, wire.CARequest{Step: wire.CAReadmit})
		assert.True(t, authorities.Has(nodesCA))
	})
}
