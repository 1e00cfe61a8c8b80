package workflows_test

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/engine/enginetest"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// observed is one request with its preview, and what it did to the world.
type observed struct {
	*simulation
	request wire.Request
	preview *wire.Preview
	last    store.Change
	trace   enginetest.Trace

	// These are from before it ran. Volumes maps the names of those that nodes had to their ids.
	from      plan.Revision
	before    map[string]string
	nodes     []string
	volumes   map[string]string
	records   map[string]store.Node
	hadQuorum bool
	// hadHiddenVoter is set if the software counted a destroyed node, and its plugin could not tell Caravan.
	hadHiddenVoter bool
}

func requireRefusal(t require.TestingT, err error) {
	_, refused := problem.From(err)
	require.True(t, refused, "it failed, where it should have refused: %v", err)
}

func (s *simulation) observe(request wire.Request, preview *wire.Preview) *observed {
	r := &observed{
		simulation: s, request: request, preview: preview,
		from: s.Revision(), before: s.World.State(), nodes: s.World.Nodes(), volumes: map[string]string{},
	}
	r.hadQuorum = s.World.HasQuorum()
	isDestroyed := func(member string) bool { return !slices.Contains(r.nodes, member) }
	r.hadHiddenVoter = s.software == enginetest.Quorum{Terse: true} && slices.ContainsFunc(s.World.Members(), isDestroyed)
	volumes, err := s.Store.Volumes(s.t.Context(), s.Ref.Project)
	require.NoError(s.t, err)
	for _, volume := range volumes {
		if volume.Node != "" && slices.Contains(s.World.Volumes(), volume.ID) {
			r.volumes[volume.Name] = volume.ID
		}
	}
	r.records, err = s.Store.Nodes(s.t.Context(), s.Record().UID)
	require.NoError(s.t, err)
	if request.AllowDataLoss {
		s.t.Logf("with the loss allowed of %v", preview.AllLosses())
	}
	r.last = s.Run(request)
	r.trace = s.World.TakeTrace()
	return r
}

func (r *observed) check(scriptEdited bool) {
	r.checkRefusal(scriptEdited)
	r.checkHarm()
	r.checkAgainstPreview()
	if !r.restored {
		r.checkEnding()
	}
}

func (r *observed) isWayOut() bool {
	return r.request.Kind == wire.KindRetry || r.request.Kind == wire.KindAbandon
}

// checkRefusal: a request that was previewed is refused for a loss, or for a plan that has changed, and for nothing else.
func (r *observed) checkRefusal(scriptEdited bool) {
	refused := r.last.State == wire.StateRefused
	lossAllowed := r.request.AllowDataLoss && !r.request.Unattended
	switch {
	case scriptEdited && len(r.shown().scripted) > 0:
		r.note("script edited")
		require.True(r.t, refused, "it ran with a script that was not the one in the preview")
		require.Contains(r.t, r.last.Reason(), "ConfigMap script")
	case len(r.preview.AllLosses()) > 0 && !lossAllowed:
		r.note("loss refused")
		require.True(r.t, refused, "it ran despite %v", r.preview.AllLosses())
	case r.last.Previous > 0 && r.behind:
		// A sequel is the first to meet the nodes that old records lack, and must then refuse a plan that was not shown.
		require.True(r.t, !refused || r.disturbed || strings.Contains(r.last.Reason(), "no longer the one that was shown"))
	case r.last.Previous == 0 || !r.disturbed:
		require.False(r.t, refused, "nothing has changed since the preview")
	}
	if refused && r.last.Previous == 0 {
		require.Zero(r.t, r.trace)
	}
}

func (r *observed) checkHarm() {
	deletes := r.request.Kind == wire.KindDelete
	if r.request.AllowDataLoss && len(r.preview.AllLosses()) > 0 && r.last.State != wire.StateRefused {
		r.lossAgreed = true
		r.passedOver = append(r.passedOver, r.last.Leftovers...)
	}
	sweeps := slices.ContainsFunc(r.trace.Removed, func(node string) bool {
		return !slices.Contains(r.from.Cluster.NodeNames(), node) && !slices.Contains(r.trace.Added, node)
	})
	if deletes || r.request.AllowDataLoss || r.lossAgreed && (r.isWayOut() || sweeps) {
		return
	}
	if !r.onlyFinishesRemovals() {
		require.Empty(r.t, slices.DeleteFunc(slices.Clone(r.trace.LostWrites), r.isOfPassedOverNode))
	}
	if r.from.Number == 0 {
		return
	}
	require.Empty(r.t, r.trace.ReleasedVoters)
	// A user who forces the loss of nodes that restored records lack is warned that their votes may stay.
	if r.restored && r.hadHiddenVoter {
		return
	}
	// A node may fail between a check and the restart that follows it. A repair that is undone takes back the quorum that it gave.
	if !r.disturbed && r.hadQuorum {
		require.Empty(r.t, r.trace.LostQuorum)
	}
}

// isOfPassedOverNode is true of a loss that was agreed to, and comes late because the node did not answer then.
func (r *observed) isOfPassedOverNode(loss string) bool {
	return slices.ContainsFunc(r.passedOver, func(left wire.Leftover) bool {
		volume := r.volumes[left.Node+"-sdb"]
		ways := []string{left.Node + ": start ", "releasing " + left.Node + " ", "deleting " + volume + " "}
		return slices.ContainsFunc(ways, func(way string) bool { return strings.HasPrefix(loss, way) })
	})
}

// onlyFinishesRemovals is true if each old node that went had been checked and removed before, and only its machine was left.
func (r *observed) onlyFinishesRemovals() bool {
	old := slices.DeleteFunc(slices.Clone(r.trace.Removed), func(node string) bool { return slices.Contains(r.trace.Added, node) })
	isNewlyRemoved := func(node string) bool { return !r.records[node].Released }
	return len(old) > 0 && !slices.ContainsFunc(old, isNewlyRemoved)
}

// shown is what a preview and its sequel say, of the things that exist.
type shown struct{ added, removed, updated, restarted, scripted, deletedVolumes []string }

func (r *observed) shown() (all shown) {
	for preview := r.preview; preview != nil; preview = preview.Then {
		for _, node := range preview.Nodes {
			switch {
			case node.Action == wire.ActionAdd:
				all.added = append(all.added, node.Name)
			case node.Action == wire.ActionRemove && slices.Contains(r.nodes, node.Name):
				all.removed = append(all.removed, node.Name)
			case node.Action == wire.ActionUpdate:
				all.updated = append(all.updated, node.Name)
			}
			if node.Action == wire.ActionUpdate && len(node.Services) > 0 {
				all.restarted = append(all.restarted, node.Name)
			}
			if len(node.Scripts) > 0 {
				all.scripted = append(all.scripted, node.Name)
			}
			for _, volume := range node.DeletedVolumes {
				if id, exists := r.volumes[volume]; exists {
					all.deletedVolumes = append(all.deletedVolumes, id)
				}
			}
		}
	}
	return all
}

// checkAgainstPreview: nothing was done that was not shown, but for taking back what was made. On success, all was done.
func (r *observed) checkAgainstPreview() {
	shown, did := r.shown(), r.trace
	if r.request.Kind == wire.KindRetry {
		// Its preview names the nodes that it works on, and not what it does there.
		shown.restarted, shown.scripted = shown.updated, slices.Concat(shown.scripted, shown.updated, shown.removed)
	}
	var scripted []string
	for _, run := range did.Scripts {
		scripted = append(scripted, run.Node)
		if r.request.Kind != wire.KindRetry && !strings.Contains(run.Text, enginetest.UndoScript) {
			require.Contains(r.t, run.Text, r.script)
		}
	}
	require.Subset(r.t, shown.added, did.Added, "added")
	require.Subset(r.t, slices.Concat(shown.removed, did.Added), did.Removed, "removed")
	require.Subset(r.t, slices.Concat(shown.restarted, shown.removed, did.Added), did.Stopped, "restarted")
	require.Subset(r.t, slices.Concat(shown.deletedVolumes, did.MadeVolumes), did.DeletedVolumes, "deleted volumes")
	require.Subset(r.t, shown.scripted, scripted, "scripts")
	if r.last.State != wire.StateSucceeded && r.last.State != wire.StateUnchanged {
		return
	}
	require.ElementsMatch(r.t, shown.added, did.Added, "added")
	require.ElementsMatch(r.t, shown.removed, did.Removed, "removed")
	require.ElementsMatch(r.t, shown.deletedVolumes, did.DeletedVolumes, "deleted volumes")
	if r.request.Kind != wire.KindRetry {
		require.Subset(r.t, did.Stopped, shown.restarted, "restarted")
		require.Subset(r.t, scripted, shown.scripted, "scripts")
	}
}

// checkEnding: the world is as the change's state says that it is.
func (r *observed) checkEnding() {
	now, goal := r.World.State(), enginetest.StateOf(r.Revision())
	switch {
	case r.request.Kind == wire.KindDelete:
		require.Equal(r.t, r.last.State == wire.StateSucceeded, r.Record().UID == "" && len(r.last.Leftovers) == 0)
		require.True(r.t, r.Record().UID != "" || len(r.World.Nodes()) == 0, "the records have forgotten nodes")
	case r.last.Stuck:
		r.checkLeftovers(now)
	case r.isWayOut() || r.request.Kind == wire.KindHook:
	case r.last.State == wire.StateSucceeded || r.last.State == wire.StateUnchanged:
		r.checkSuccess(now, goal)
	case r.last.Previous == 0 && (r.last.State == wire.StateRolledBack || r.last.State == wire.StateCancelled):
		require.Equal(r.t, r.from.Number, r.Revision().Number)
		for node, state := range now {
			r.checkRolledBack(node, state, goal[node])
		}
	}
}

// checkRolledBack: a node is as it was. Drift that only a lost journal knew may have given way to what the revision says.
func (r *observed) checkRolledBack(node, state, goal string) {
	if r.journalsLost && state == goal {
		return
	}
	before := r.before[node]
	mended := slices.Contains(r.last.Warnings, "the journal of "+node+" did not bring it back, so it was mended from its revision")
	if !mended || before == goal {
		require.Equal(r.t, before, state, "%s was not rolled back", node)
		return
	}
	words := strings.NewReplacer("[", " ", "]", " ", ",", " ")
	allowed := strings.Fields(words.Replace(before + " " + goal))
	require.Subset(r.t, allowed, strings.Fields(words.Replace(state)), "%s has kept a part of the change", node)
}

func (r *observed) checkSuccess(now, goal map[string]string) {
	for node, state := range now {
		// What an abandoned change has left may or may not be a member, and a node that is silent is only warned of.
		if !slices.Contains(r.Revision().Halfway, node) && !slices.Contains(r.preview.Unchecked, node) {
			require.Equal(r.t, goal[node], state, "%s is not as its revision says", node)
		}
	}
	if r.from.Number > 0 && r.request.Cluster != nil && r.request.Cluster.ClusterConfigs["fake"]["level"].Text() == enginetest.DiesLater {
		changed := slices.ContainsFunc(r.last.Fields, func(field cluster.FieldChange) bool { return strings.HasSuffix(field.Path, "level") })
		require.False(r.t, changed && len(r.shown().restarted) > 0, "a service that keeps dying was rolled out")
	}
}

// checkLeftovers: each node is as it was, or as the change wants it, or is listed.
func (r *observed) checkLeftovers(now map[string]string) {
	require.Contains(r.t, []string{wire.StatusDegraded, wire.StatusError}, r.Record().Status)
	if r.isWayOut() || r.last.Previous > 0 {
		return
	}
	p, err := r.Store.Plan(r.t.Context(), r.last.ID)
	require.NoError(r.t, err)
	goal := r.before
	if p.PastReturn(r.last.Reached) {
		goal = enginetest.StateOf(p.To)
	}
	for node, state := range now {
		listed := slices.ContainsFunc(r.last.Leftovers, func(leftover wire.Leftover) bool { return leftover.Node == node })
		unchecked := slices.Contains(r.preview.Unchecked, node) || slices.Contains(p.To.Halfway, node)
		require.True(r.t, state == goal[node] || listed || unchecked, "%s %s, and is not among %v", node, state, r.last.Leftovers)
	}
}
