package actions

import (
	"context"
	"maps"
	"slices"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/store"
)

// function is a func that a formula can call.
type function struct {
	// parameters are in the order of positional arguments. The optional ones end in "?".
	parameters string
	run        func(*attempt, context.Context, *arguments) error
}

func functionsOf(kind string) map[string]function {
	switch kind {
	case "local.cmd":
		shell := function{"cmd cwd? stdin? env? timeout? shell? python_shell?", onNodes(runShell)}
		return map[string]function{
			"cmd.run": shell, "cmd.shell": shell,
			"test.ping":       {"", onNodes(ping)},
			"test.version":    {"", onNodes(version)},
			"test.echo":       {"text", onNodes(echo)},
			"service.status":  {"name", onNodes(serviceStatus)},
			"service.start":   {"name", onNodes(control(false, true))},
			"service.stop":    {"name", onNodes(control(true, false))},
			"service.restart": {"name", onNodes(control(true, true))},
		}
	case "runner.cmd":
		return map[string]function{
			"cluster.scale":        {"name group? count? by? min? max?", (*attempt).scale},
			"cluster.replace_node": {"node if_dead? max_dead? retries?", (*attempt).replaceNode},
			"cluster.restart":      {"name node?", (*attempt).restart},
			"hook.run":             {"name stage node?", (*attempt).runHook},
			"job.submit":           {jobParameters, (*attempt).submitJob},
			"event.send":           {"tag data?", (*attempt).sendEvent},
			"manage.up":            {"", (*attempt).listUp},
			"webhook":              {"name data?", (*attempt).callWebhook},
		}
	}
	return map[string]function{
		"key.accept": {"match? node?", setKeys(store.KeyAccepted)},
		"key.reject": {"match? node?", setKeys(store.KeyRejected)},
		"key.delete": {"match? node?", setKeys(store.KeyDeleted)},
	}
}

func lookUp(kind, name string) (function, error) {
	functions := functionsOf(kind)
	if found, ok := functions[name]; ok {
		return found, nil
	}
	return function{}, problem.New(kind+" has no func "+problem.Quote(name), problem.Suggest(name, slices.Collect(maps.Keys(functions))))
}

func (a *attempt) call(ctx context.Context) error {
	action := a.action
	if action.Node != "" {
		// The time-out was judged in a pass, which may be long ago, and by beacons that a worker may have failed to pass on.
		if a.fleets.Answers(ctx, action.Node) {
			return skipped("node " + action.Node + " answers")
		}
		action.Func = action.Function
		action.Function = "wheel.cmd"
		action.Kwarg = map[string]document.Value{"node": document.ValueOf(action.Node)}
	}
	found, err := lookUp(action.Function, action.Func)
	if err != nil {
		return err
	}
	args := found.bind(action.Arg, action.Kwarg)
	if err := args.problems.Err(); err != nil {
		return err
	}
	return found.run(a, ctx, args)
}
