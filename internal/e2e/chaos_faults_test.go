package e2e

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"caravan/internal/sys/proc"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// fault strikes at once. It returns what lets it last for a time and then ends it, or nil if it found no victim.
type fault struct {
	name   string
	strike func(victim int) (last func(time.Duration))
}

// strike lets one or two faults loose when the change has reached a phase, and returns when they are over.
func (r *round) strike(op operation) {
	var lasting sync.WaitGroup
	defer lasting.Wait()
	if len(op.phases) > 0 {
		r.awaitPhase(pick(r.dice, op.phases...))
	}
	for range pick(r.dice, 1, 1, 2) {
		kinds, victim := r.arena.faults(r, op), r.dice.IntN(60)
		r.dice.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		// The longest outlasts Temporal's five seconds of patience with a worker.
		length := pick[time.Duration](r.dice, 100, 200, 200, 300, 500, 500, 500, 1000, 1000, 1500, 2000, 6000) * time.Millisecond
		delay := pick[time.Duration](r.dice, 0, 0, 10, 30, 100, 300) * time.Millisecond
		if slices.Contains(slowPhases, r.latestChange().Phase) {
			time.Sleep(delay)
		}
		moment := momentOf(op, r.latestChange().Change)
		overdue := slices.DeleteFunc(slices.Clone(kinds), func(kind fault) bool { return !r.isOverdue(kind) })
		for _, kind := range slices.Concat(overdue, kinds) {
			if last := kind.strike(victim); last != nil {
				lasting.Go(func() { last(length) })
				r.faults++
				r.note("faults", kind.name)
				r.note("struck", moment)
				r.story = append(r.story, "for "+length.String())
				break
			}
		}
	}
}

// longestGaps has the faults that a campaign must try, each with the rounds that may pass between two of them on average.
var longestGaps = map[string]int{rebootFault: 5, powerCutFault: 5, partitionFault: 5, wipeFault: 5, failoverFault: 3}

// isOverdue is true of a fault that chance has brought up too seldom in this scene.
func (r *round) isOverdue(kind fault) bool {
	gap, isRequired := longestGaps[kind.name]
	return isRequired && r.tally["faults"][kind.name] < r.played/gap
}

// slowPhases last long enough for a fault to come some way into them.
var slowPhases = []wire.Phase{wire.PhaseStart, wire.PhaseJoin, wire.PhaseRoll, wire.PhasePre, wire.PhasePost, wire.PhaseMaintain}

func momentOf(op operation, change wire.Change) string {
	switch {
	case op.name == opBackUp:
		return "in a backup"
	case change.Finished():
		return "after the end"
	case change.Phase == "":
		return "in " + string(wire.PhaseValidate)
	}
	return "in " + string(change.Phase)
}

// awaitPhase watches until the change has been in a phase, is rolling back, or has ended.
func (r *round) awaitPhase(phase wire.Phase) {
	// Some phases take a few milliseconds, so this does not slow down as wait.Until does.
	for end := time.Now().Add(5 * time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		change := r.latestChange()
		progress, _ := r.records.Progress(r.patiently(), change.ID, 0)
		hasReached := slices.ContainsFunc(progress, func(line wire.Progress) bool { return line.Phase == phase })
		if hasReached || phase == wire.PhaseValidate || change.Phase == wire.PhaseRollback || change.Finished() {
			return
		}
	}
}

// killing has afterwards start what the manual says to. The rest must come back by itself.
func killing(find func(victim int) []proc.ID, afterwards func()) func(int) func(time.Duration) {
	return func(victim int) func(time.Duration) {
		if !signalAll(find(victim), syscall.SIGKILL) {
			return nil
		}
		return func(length time.Duration) {
			if afterwards != nil {
				time.Sleep(min(length, 300*time.Millisecond))
				afterwards()
			}
		}
	}
}

func pausing(find func(victim int) []proc.ID) func(int) func(time.Duration) {
	return func(victim int) func(time.Duration) {
		paused := find(victim)
		if !signalAll(paused, syscall.SIGSTOP) {
			return nil
		}
		return func(length time.Duration) {
			time.Sleep(length)
			signalAll(paused, syscall.SIGCONT)
		}
	}
}

// signalAll signals some processes and the groups that they lead, and reports whether any was alive.
func signalAll(leaders []proc.ID, signal syscall.Signal) bool {
	alive := slices.ContainsFunc(leaders, proc.ID.Alive)
	for _, leader := range leaders {
		leader.SignalGroup(signal)
		leader.Signal(signal)
	}
	return alive
}

// embeddedWorker is the part of an arena whose control plane is one that `caravan up` has started.
type embeddedWorker struct{}

func (embeddedWorker) workerFaults(r *round) []fault {
	worker := func(int) []proc.ID {
		running, _ := r.home.Running()
		return []proc.ID{running.Process}
	}
	return []fault{{"kill the worker", killing(worker, r.upAgain)}, {"pause the worker", pausing(worker)}}
}

func (embeddedWorker) keepUp(r *round) {
	if _, up := r.home.Running(); !up {
		r.note("recoveries", "up, for a worker that had stopped")
		r.upAgain()
	}
}

// upAgain keeps trying, since another fault may be in its way.
func (r *round) upAgain() {
	wait.Until(r.t.Context(), time.Minute, func() bool { return r.run("up", "--detach", "--port", "0").code == 0 })
}

// chaosSoak is short, and still lets faults strike during one.
const chaosSoak = "CARAVAN_SOAK_SECONDS=1"
