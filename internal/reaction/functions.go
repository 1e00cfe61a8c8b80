package reaction

import (
	"context"
	"maps"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/target"
	"caravan/reactor/eval"
)

// function is a func that a formula can call.
type function struct {
	// parameters are in the order of positional arguments. The optional ones end in "?".
	parameters string
	run        func(*deed, context.Context, *arguments) error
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
			"cluster.scale":        {"name group? count? by? min? max?", (*deed).scale},
			"cluster.replace_node": {"node if_dead? max_dead? retries?", (*deed).replaceNode},
			"cluster.restart":      {"name node?", (*deed).restart},
			"hook.run":             {"name stage node?", (*deed).runHook},
			"event.send":           {"tag data?", (*deed).sendEvent},
			"manage.up":            {"", (*deed).listUp},
			"webhook":              {"name data?", (*deed).callWebhook},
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

func (d *deed) call(ctx context.Context) error {
	action := d.pending.Action
	if action.Node != "" {
		action.Function, action.Func, action.Kwarg = "wheel.cmd", action.Function, map[string]document.Value{"node": document.ValueOf(action.Node)}
	}
	found, err := lookUp(action.Function, action.Func)
	if err != nil {
		return err
	}
	args := found.bind(action.Arg, action.Kwarg)
	if err := args.problems.Err(); err != nil {
		return err
	}
	return found.run(d, ctx, args)
}

// review finds, at load, the calls that would fail when they fire, and those that must not fire at all.
func review(calls []eval.Call, webhooks map[string]string) (doubts, refusals problem.List) {
	for _, call := range calls {
		var found problem.List
		known, err := lookUp(call.Function, call.Func)
		args := known.bind(call.Arg, call.Kwarg)
		if _ = found.Absorb(err); err == nil && len(call.Arg)+len(call.Kwarg) > 0 {
			found = args.problems
		}
		if call.Function == "local.cmd" && !strings.Contains(string(call.Tgt), `{"$`) {
			_, err := target.Parse(call.TgtType, call.Tgt)
			_ = found.Absorb(err)
		}
		if name := args.values["name"]; call.Func == "webhook" && name.IsScalar() && webhooks[name.Text()] == "" {
			_ = found.Absorb(noSuchWebhook(name.Text()))
		}
		for _, p := range found {
			doubts = append(doubts, problem.Problem{File: call.File, Line: call.Line, Path: p.Path, Cause: p.Cause + ", so the action will fail", Fix: p.Fix})
		}
		if err == nil && call.Function == "wheel.cmd" && args.values["node"].IsNull() && !args.values["match"].IsScalar() && !isList(args.values["match"]) {
			refusals = append(refusals, problem.Problem{
				File: call.File, Line: call.Line, Cause: "match must be written out: a glob from an event could match every key", Fix: "write it, or give the node's exact id as node",
			})
		}
	}
	return doubts, refusals
}

func isList(value document.Value) bool {
	return strings.HasPrefix(string(value), "[") && !strings.Contains(string(value), "{")
}
