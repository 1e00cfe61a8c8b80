package enginetest

import (
	"errors"

	"caravan/agent/protocol"
)

// errInjected is the failure of whatever a test has made fail.
var errInjected = errors.New("it was made to fail")

// StepFault picks the steps that fail.
type StepFault func(node string, step protocol.Step) bool

// troubles are the faults that last until they are healed.
type troubles struct {
	failBefore, failAfter, failUndo StepFault
	failAcquire, failRelease        bool
	delayRelease                    bool
	// patch follows the version in the release that the voters report.
	patch string
}

func (f StepFault) strikes(node string, step protocol.Step) bool { return f != nil && f(node, step) }

// befall makes a change that is not Caravan's doing, and so may destroy anything.
func (w *World) befall(event func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	event()
	w.react()
}

// FailSteps makes steps fail without any effect.
func (w *World) FailSteps(fault StepFault) { w.befall(func() { w.failBefore = fault }) }

// FailStepsLate makes steps fail once they have had their effect.
func (w *World) FailStepsLate(fault StepFault) { w.befall(func() { w.failAfter = fault }) }

// FailUndos makes the undos of steps fail.
func (w *World) FailUndos(fault StepFault) { w.befall(func() { w.failUndo = fault }) }

// FailAcquires makes the provider fail once it has half made a node.
func (w *World) FailAcquires() { w.befall(func() { w.failAcquire = true }) }

// FailReleases makes the provider fail to remove nodes.
func (w *World) FailReleases() { w.befall(func() { w.failRelease = true }) }

// DelayRelease has the provider's next release take the nodes away, and ask to be called again.
func (w *World) DelayRelease() { w.befall(func() { w.delayRelease = true }) }

// SetPatch gives the voters a release such as 1.4, for the patch ".4".
func (w *World) SetPatch(patch string) { w.befall(func() { w.patch = patch }) }

// Silence cuts the worker off from a node's agent. Its service keeps running.
func (w *World) Silence(name string) { w.befall(func() { w.nodes[name].silent = true }) }

// MissCalls is Silence for so many calls.
func (w *World) MissCalls(name string, calls int) { w.befall(func() { w.nodes[name].misses = calls }) }

// NeedReboot has a node's host say that it needs one.
func (w *World) NeedReboot(name string) { w.befall(func() { w.nodes[name].needsReboot = true }) }

// Crash keeps a node's service down until it is restarted or healed.
func (w *World) Crash(name string) { w.befall(func() { w.nodes[name].exit(true) }) }

// Relapse has a node's service exit, and its agent start it again.
func (w *World) Relapse(name string) { w.befall(func() { w.nodes[name].exit(false) }) }

func (n *node) exit(staysDown bool) {
	if !n.runs() {
		return
	}
	n.service.crashed = staysDown
	if n.service.wasReady {
		n.service.relapses++
	}
}

// Wipe empties a node's disk, which makes its service exit.
func (w *World) Wipe(name string) {
	w.befall(func() {
		w.nodes[name].exit(false)
		*w.nodes[name].disk = *newDisk()
	})
}

// LoseHost takes a node's machine away for good, with its disks.
func (w *World) LoseHost(name string) {
	w.befall(func() {
		w.nodes[name].lost = true
		*w.nodes[name].disk = *newDisk()
	})
}

// LoseJournals makes a node's agent forget what it has done.
func (w *World) LoseJournals(name string) { w.befall(func() { clear(w.nodes[name].journals) }) }

// DamageNote leaves a node with a note that cannot be read.
func (w *World) DamageNote(name string) {
	w.befall(func() { w.nodes[name].note.Sealed = []byte("damaged") })
}

// Heal ends the faults that pass. Lost hosts and wiped disks stay.
func (w *World) Heal() {
	w.befall(func() {
		w.troubles = troubles{patch: w.patch}
		for _, n := range w.nodes {
			n.silent, n.misses = false, 0
			if n.service != nil {
				n.service.crashed = false
			}
		}
	})
}
