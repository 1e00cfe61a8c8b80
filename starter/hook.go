package starter

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

func (a *app) hookCommand() *cobra.Command {
	return group("hook", "Look at and run pre- and post-process scripts; `caravan apply` stores their ConfigMaps",
		a.hookListCommand(), a.hookRenderCommand(), a.hookRunCommand(), a.hookLogsCommand(),
		a.deleteCommand("delete NAME", "Delete a ConfigMap", "/hooks", "ConfigMap %s is deleted."),
	)
}

func stages(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"pre", "post"}, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) hookListCommand() *cobra.Command {
	run := func(ctx context.Context, _ []string) error {
		summaries, err := get[[]wire.HookSummary](ctx, a, "/hooks")
		if err != nil {
			return err
		}
		return showList(a, summaries, newTable("NAME", "ROLE", "STAGE", "SCRIPTS"), func(s wire.HookSummary) []any {
			var scripts []string
			for _, script := range s.Scripts {
				scripts = append(scripts, script.Name+plantext.SkipNote(script.Skipped))
			}
			return []any{s.Name, s.Role, s.Stages, scripts}
		})
	}
	return a.command("list", "List the stored ConfigMaps, and each config's scripts in order", cobra.NoArgs, run)
}

func (a *app) hookRenderCommand() *cobra.Command {
	var node string
	run := func(ctx context.Context, args []string) error {
		scripts, err := get[[]wire.RenderedScript](ctx, a, "/clusters/%s/hooks/%s?node=%s", args[0], args[1], node)
		if err != nil {
			return err
		}
		return a.show(scripts, func() {
			for _, script := range scripts {
				a.say("==> %s: %s%s\n%s", script.Node, script.Path, plantext.SkipNote(script.Skipped), script.Text)
			}
		})
	}
	command := a.command("render CLUSTER pre|post", "Print the scripts as a node would run them",
		cobra.ExactArgs(2), run)
	command.Flags().StringVar(&node, "node", "", "the node; by default the first")
	return a.completingThen(stages, a.completing("/clusters", a.completingNodes("node", command)))
}

func (a *app) hookRunCommand() *cobra.Command {
	var nodes []string
	var rolls bool
	var flags rollFlags
	build := func(args []string) (request wire.ChangeRequest, err error) {
		request.Request = wire.Request{Kind: wire.KindHook, Stage: args[1], Nodes: nodes}
		if rolls || flags.reboot || flags.ifNeeded {
			request.Roll, err = flags.roll(nil)
		}
		return request, err
	}
	command := a.requestCommand("run CLUSTER pre|post", "Run a stage's scripts now, as a change of the cluster",
		cobra.ExactArgs(2), build)
	command.Flags().StringSliceVar(&nodes, "node", nil, "only this node; may be repeated")
	command.Flags().BoolVar(&rolls, "roll", false, "go from node to node, as a roll of the cluster does; --reboot and --if-needed imply it")
	flags.bind(command)
	return a.completingThen(stages, a.completingNodes("node", command))
}

func (a *app) hookLogsCommand() *cobra.Command {
	var node string
	var number uint
	run := func(ctx context.Context, name string) error {
		logs, err := get[[]wire.ScriptLog](ctx, a, "/clusters/%s/script-logs?change=%d&node=%s", name, number, node)
		if err != nil {
			return err
		}
		return a.show(logs, func() {
			for _, log := range logs {
				a.say("==> %s: %s: %s: %s", log.Node, log.Phase, log.Script, describeScriptLog(log))
				if log.Output != "" {
					a.say("%s", strings.TrimRight(log.Output, "\n"))
				}
			}
			if len(logs) == 0 {
				a.note("No script has run there.")
			}
		})
	}
	command := a.onCluster("logs", "Print how each script went on each node, also after a rollback", run)
	command.Flags().StringVar(&node, "node", "", "only this node")
	command.Flags().UintVar(&number, "change", 0, "the change's number; by default the last that ran scripts")
	return a.completingNodes("node", command)
}

func describeScriptLog(log wire.ScriptLog) string {
	text := strings.ReplaceAll(log.Status, "_", " ")
	if log.Status == wire.ScriptSucceeded || log.Status == wire.ScriptFailed {
		text += fmt.Sprintf(", exit code %d, after %s", log.ExitCode, time.Duration(log.Millis)*time.Millisecond)
	}
	if log.Reason != "" && log.ExitCode <= 0 {
		text += ": " + log.Reason
	}
	return text
}
