package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/secret"
)

func checkSteps(hook string, call *Call, steps []Step) error {
	var stops int
	started := map[string][]string{}
	for i, step := range steps {
		if err := checkStep(hook, call, step); err != nil {
			return fmt.Errorf("steps[%d]%w", i, err)
		}
		if step.Start {
			started[step.Node] = append(started[step.Node], step.Set)
		}
		stops += countTrue(step.Stop != nil)
	}
	fetchesArchive := slices.ContainsFunc(steps, func(step Step) bool { return step.FetchArchive != "" })
	isBackup := hook == HookOperate && call.Operation == Backup
	switch {
	case hook == HookJoin && len(steps) > 0 && !startsEachOnce(call, started):
		return errors.New("steps: exactly one must start the joining node, or each of its sets")
	case replacesData(hook, call) && stops != 1:
		return errors.New("steps: exactly one must stop the cluster")
	case replacesData(hook, call) && call.Until != "" && !fetchesArchive:
		return errors.New("steps: one must fetch the archive")
	case isBackup && len(steps) > 0 && (len(steps) > 1 || steps[0].Run == nil || steps[0].Node != call.Node):
		return errors.New("steps: a backup is one command, on the node that is named")
	}
	return secret.CheckPlaceholders(string(document.ValueOf(steps)))
}

// startsEachOnce is given the sets that are started on each node. A batch may leave nodes for Caravan to start.
func startsEachOnce(call *Call, started map[string][]string) bool {
	for _, sets := range started {
		slices.Sort(sets)
		if len(sets) > 1 && sets[0] == "" || len(slices.Compact(sets)) < len(sets) {
			return false
		}
	}
	return call.Node == "" || len(started) > 0
}

// isSubject reports whether a node is one that the call is about, and can run steps.
func (c *Call) isSubject(node string) bool {
	if c.Node != "" {
		return node == c.Node && !c.NodeIsDead
	}
	return slices.Contains(c.Nodes, node) && !slices.Contains(c.Dead, node)
}

func replacesData(hook string, call *Call) bool {
	return hook == HookOperate && (call.Operation == Restore || call.Operation == Recover)
}

// checkStep returns an error that continues the step's path.
func checkStep(hook string, call *Call, step Step) error {
	onSubject := call.isSubject(step.Node)
	actions := countTrue(step.Run != nil, step.Start, step.Await, step.ShutDown,
		step.Fetch != "", step.FetchArchive != "", step.Stop != nil)
	fetched := step.Fetch + step.FetchArchive
	switch {
	case step.Summary == "" || actions != 1:
		return errors.New(": a step needs a summary and one of run, start, await, shut_down, fetch, fetch_archive and stop")
	case step.Stop != nil:
		return checkStop(hook, call, *step.Stop)
	case !onSubject && !slices.Contains(call.Healthy, step.Node):
		return fmt.Errorf(".node: %q is not a node that can run steps", step.Node)
	case step.Run != nil && len(step.Run.Args) == 0:
		return errors.New(".run.args: it is empty")
	case step.Start && (hook != HookJoin || !onSubject):
		return errors.New(".start: only a joining node is started")
	case step.ShutDown && (hook != HookLeave || !onSubject):
		return errors.New(".shut_down: only a leaving node is shut down")
	case step.NoReturn && hook != HookBegin && hook != HookFinalize:
		return errors.New(".no_return: it is only for begin and finalize")
	case step.Progress != nil && checkProbe(*step.Progress) != nil:
		return fmt.Errorf(".progress: %w", checkProbe(*step.Progress))
	case fetched == "":
		return nil
	case step.FetchArchive != "" && call.Until == "":
		return errors.New(".fetch_archive: only a restore with until has an archive to fetch")
	case hook != HookOperate || call.Operation != Restore:
		return errors.New(".fetch: only a restore has a backup to fetch")
	case !isManageable(fetched) || !strings.Contains(fetched, Staged("")+"/"):
		return fmt.Errorf(".fetch: %q is not a path inside a staged disk", fetched)
	}
	return nil
}

func checkStop(hook string, call *Call, stop Stop) error {
	if !replacesData(hook, call) {
		return errors.New(".stop: only a restore or a recover stops the cluster")
	}
	for _, founder := range stop.Founders {
		if !slices.Contains(call.Healthy, founder) {
			return fmt.Errorf(".stop.founders: %q is not a node", founder)
		}
	}
	return nil
}
