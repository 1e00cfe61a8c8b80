package plan

import (
	"maps"
	"slices"
	"strconv"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// LastToUndo reports whether a node that stays should be as it was before the change, once a stage has been undone.
func (p *Plan) LastToUndo(stage int, node string) bool {
	changesNode := func(s Stage) bool {
		return slices.ContainsFunc(s.Work, func(work Work) bool { return work.Node == node && s.changes(work) })
	}
	return slices.IndexFunc(p.Stages, changesNode) == stage
}

// changes reports whether some work of the stage brings a node that stays to its target.
func (s Stage) changes(work Work) bool {
	return s.Phase == wire.PhaseRoll && len(s.Around) == 0 && !s.Begins && work.mutates()
}

// MendingSteps bring a node back to the revision that the change started from, without its journal. They leave alone
// what had already drifted then, since a rollback puts that back as it was.
// The files in surplus are new with the change, and still there.
func (p *Plan) MendingSteps(node string, now Report, surplus []string) []protocol.Step {
	before := p.Live.Nodes[node]
	maps.DeleteFunc(now.DriftedFiles, func(path string, content *string) bool {
		earlier, driftedBefore := before.DriftedFiles[path]
		return driftedBefore && (earlier == nil || content == nil || *earlier == *content)
	})
	now.DriftedServices = without(now.DriftedServices, before.DriftedServices...)
	now.DriftedImage = now.DriftedImage && !before.DriftedImage
	if len(now.Drift())+len(surplus) == 0 {
		return nil
	}

	repair := &Plan{From: p.From, To: p.From, Live: Survey{Nodes: map[string]Report{node: now}}}
	d := repair.allDeltas()[node]
	d.remove = surplus
	steps := slices.Concat(d.fetchSteps(), stopSteps(d.stop), d.softwareSteps(), d.fileSteps(), startSteps(d.start))
	if p.Live.Healthy(node) {
		steps = slices.Concat(steps, awaitSteps(d.start, nil), d.reloadSteps())
	}
	for i := range steps {
		steps[i].ID = strconv.Itoa(i)
	}
	return steps
}

// NewFiles lists the files that the change gives a node that stays.
func (p *Plan) NewFiles(node string) []plugin.File {
	return slices.DeleteFunc(slices.Clone(p.To.Layout.Nodes[node].Files), func(file plugin.File) bool {
		_, wasThere := p.From.Layout.Nodes[node].File(file.Path)
		return wasThere
	})
}

// SetAside lists where the work puts a node's old data.
func (w Work) SetAside() (dirs []string) {
	for _, step := range w.Steps {
		if step.SwapDisk != nil {
			dirs = append(dirs, step.SwapDisk.Aside)
		}
	}
	return dirs
}

// ReliesOnJournal reports whether the stage does something that a look at the nodes would not show to be in need of an undo.
func (s Stage) ReliesOnJournal() bool {
	return s.Scripts != nil || slices.ContainsFunc(s.Work, func(work Work) bool {
		return len(work.SetAside()) > 0 || len(work.UndoCommands().Steps) > 0
	})
}

// UndoCommands returns the undos of the work's commands as work of its own, for a node that has lost its journal.
func (w Work) UndoCommands() Work {
	undo := Work{Node: w.Node}
	for _, step := range slices.Backward(w.Steps) {
		if step.Run != nil && step.Run.Undo != nil {
			action := &protocol.Action{Command: *step.Run.Undo}
			undo.Steps = append(undo.Steps, protocol.Step{ID: step.ID, Summary: "undo: " + step.Summary, Run: action})
		}
	}
	return undo
}
