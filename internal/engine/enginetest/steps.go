package enginetest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

// journal is what an agent remembers of one change.
type journal struct {
	entries map[string]*entry
	// fenced is set by the first undo, after which no step may run.
	fenced bool
}

type entry struct {
	step    protocol.Step
	attempt int
	result  protocol.Result
	undo    func() error
	undone  bool
	// undoFailedIn is the attempt in which the undo of a command that runs only once failed.
	undoFailedIn int
}

func (n *node) journal(change string) *journal {
	if n.journals[change] == nil {
		n.journals[change] = &journal{entries: map[string]*entry{}}
	}
	return n.journals[change]
}

func resultOf(step protocol.Step, err error) protocol.Result {
	result := protocol.Result{Step: step.ID, Summary: step.Summary}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

func (w *World) apply(n *node, request protocol.ApplyRequest) (results []protocol.Result, _ error) {
	if request.Brief != nil {
		n.brief = *request.Brief
	}
	history := n.journal(request.Change)
	defer func() { w.starting = false }()
	for _, step := range request.Steps {
		if history.fenced {
			return results, errors.New("the change is being undone")
		}
		w.starting = w.starting || step.StartService != nil
		result := w.applyOnce(n, history, step, request.Attempt)
		results = append(results, result)
		if result.Error != "" && !step.MayFail {
			break
		}
	}
	return results, nil
}

func (w *World) applyOnce(n *node, history *journal, step protocol.Step, attempt int) protocol.Result {
	if step.Await != nil {
		return resultOf(step, w.attempt(n, step))
	}
	begun := history.entries[step.ID]
	if begun == nil {
		begun = &entry{step: step, undo: w.undoOf(n, step)}
		history.entries[step.ID] = begun
	} else if begun.result.Error == "" || begun.attempt >= attempt {
		return begun.result
	}
	begun.attempt = attempt
	begun.result = resultOf(step, w.attempt(n, step))
	if step.Summary == plugin.Verify+" "+n.name {
		begun.result.Output = fmt.Sprintln(len(n.disk.writes), "writes")
	}
	return begun.result
}

func (w *World) attempt(n *node, step protocol.Step) (err error) {
	if w.failBefore.strikes(n.name, step) {
		return errInjected
	}
	w.act(n.name+": "+step.Summary, func() { err = w.perform(n, step) })
	if w.failAfter.strikes(n.name, step) {
		return errInjected
	}
	return err
}

func (w *World) perform(n *node, step protocol.Step) error {
	switch {
	case step.WriteFile != nil:
		n.files[step.WriteFile.Path] = step.WriteFile.Content
	case step.RemoveFile != "":
		delete(n.files, step.RemoveFile)
	case step.UseAccount != nil:
		n.account = step.UseAccount.Name
	case step.StartService != nil && step.StartService.Env.Account != n.account:
		return errors.New("the service's account is not the one that has the data")
	case step.StartService != nil:
		w.start(n, *step.StartService)
	case step.StopService != "":
		w.stop(n)
	case step.Run != nil:
		return w.run(n, step.Run.Command)
	case step.Reboot != nil && !step.Reboot.OnlyFollow:
		w.reboot(n)
	case step.Await != nil:
		return w.check(n)
	case step.StageDisk != "":
		n.staged = disk{writes: map[int]bool{}}
	case step.FetchBackup != nil:
		return w.fetch(n, *step.FetchBackup)
	case step.SwapDisk != nil:
		w.swap(n, step.SwapDisk.Aside)
	case step.DeleteDir != "":
		delete(n.aside, step.DeleteDir)
	}
	return nil
}

func (w *World) stop(n *node) {
	n.service = nil
	w.trace.Stopped = append(w.trace.Stopped, n.name)
}

// reboot has a node down for an instant.
func (w *World) reboot(n *node) {
	w.trace.Rebooted = append(w.trace.Rebooted, n.name)
	n.needsReboot = false
	if earlier := n.service; earlier != nil {
		w.act(n.name+": reboot", func() { n.service = nil })
		w.start(n, earlier.Service)
	}
}

func (w *World) run(n *node, command protocol.Command) error {
	switch {
	case command.Script != nil:
		w.trace.Scripts = append(w.trace.Scripts, ScriptRun{Node: n.name, Text: string(command.Script.Text)})
	case command.Args[0] == copyVerb:
		n.staged = disk{writes: maps.Clone(n.disk.writes), inUse: true}
	case command.Args[0] == addVerb, command.Args[0] == removeVerb:
		return w.changeMembers(command.Args[0], command.Args[1])
	default:
		w.trace.Commands = append(w.trace.Commands, n.name+": "+strings.Join(command.Args, " "))
	}
	return nil
}

// undoOf looks at a node before a step, and returns what brings it back.
func (w *World) undoOf(n *node, step protocol.Step) func() error {
	switch {
	case step.WriteFile != nil:
		return n.fileRestorer(step.WriteFile.Path)
	case step.RemoveFile != "":
		return n.fileRestorer(step.RemoveFile)
	case step.UseAccount != nil:
		return n.accountRestorer()
	case step.StartService != nil || step.StopService != "":
		return w.serviceRestorer(n, step)
	case step.SwapDisk != nil:
		return w.swapUndoer(n, step.SwapDisk.Aside)
	case step.Run != nil && step.Run.Undo != nil:
		return func() error { return w.run(n, *step.Run.Undo) }
	}
	return func() error { return nil }
}

func (n *node) fileRestorer(path string) func() error {
	content, existed := n.files[path]
	return func() error {
		delete(n.files, path)
		if existed {
			n.files[path] = content
		}
		return nil
	}
}

func (n *node) accountRestorer() func() error {
	earlier := n.account
	return func() error {
		n.account = earlier
		return nil
	}
}

func (w *World) serviceRestorer(n *node, step protocol.Step) func() error {
	earlier := n.service
	wasReady := w.isReady(n)
	return func() error {
		if step.StartService != nil {
			w.stop(n)
		}
		if earlier != nil {
			w.start(n, earlier.Service)
			w.react()
		}
		// After a stop of all nodes, none can be ready until the calls to its peers have come too.
		stoppedWithAll := n.staged.writes != nil && !w.hasQuorum()
		if wasReady && step.StopService != "" && !stoppedWithAll {
			return w.check(n)
		}
		return nil
	}
}

func (w *World) undo(n *node, request protocol.UndoRequest) (results []protocol.Result) {
	history := n.journal(request.Change)
	history.fenced = true
	for _, id := range slices.Backward(request.Steps) {
		begun := history.entries[id]
		if begun == nil {
			continue
		}
		err := w.undoOnce(n, begun, request.Attempt)
		result := resultOf(begun.step, err)
		result.NoUndo = lacksUndo(begun.step)
		results = append(results, result)
		if err != nil {
			break
		}
	}
	return results
}

func (w *World) undoOnce(n *node, begun *entry, attempt int) (err error) {
	if begun.undone {
		return nil
	}
	hasFailed := attempt > 0 && begun.undoFailedIn == attempt
	if hasFailed || w.failUndo.strikes(n.name, begun.step) {
		err = errInjected
	} else {
		w.act(n.name+": undo "+begun.step.Summary, func() { err = begun.undo() })
	}
	begun.undone = err == nil
	if err != nil && undoRunsOnce(begun.step) {
		begun.undoFailedIn = attempt
	}
	return err
}

func undoRunsOnce(step protocol.Step) bool {
	return step.Run != nil && step.Run.Undo != nil && !step.Run.Undo.Repeatable
}

func lacksUndo(step protocol.Step) bool {
	return step.Run != nil && step.Run.Undo == nil || step.Reboot != nil && !step.Reboot.OnlyFollow
}
