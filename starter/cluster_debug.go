package starter

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"caravan/agent/protocol"
	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

const maxStdinBytes = 16 << 20

func (a *app) clusterLogsCommand() *cobra.Command {
	var node string
	var lines int
	var follow bool
	run := func(ctx context.Context, name string) error {
		if follow {
			return a.followLogs(ctx, name, wire.FollowLogsRequest{Node: node, Lines: lines})
		}
		logs, err := get[[]wire.NodeLog](ctx, a, "/clusters/%s/logs?node=%s&lines=%d", name, node, lines)
		if err != nil {
			return err
		}
		return a.show(logs, func() {
			for _, log := range logs {
				saved := ""
				if log.Saved {
					saved = " (saved before the node was released)"
				}
				a.say("==> %s: %s%s\n%s\n", log.Node, log.Name, saved, log.Text)
			}
		})
	}
	command := a.onCluster("logs", "Print the ends of the nodes' logs, also of nodes that a rollback released", run)
	command.Flags().StringVar(&node, "node", "", "only this node")
	command.Flags().IntVarP(&lines, "lines", "n", 50, "lines of each log")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing lines as they come; as JSON, one object on each line")
	return a.completingNodes("node", command)
}

func (a *app) clusterExecCommand() *cobra.Command {
	var request wire.ExecRequest
	var stdin, asChange, detach bool
	run := func(ctx context.Context, args []string) error {
		if asChange {
			change := wire.Request{Kind: wire.KindExec, Nodes: strings.Fields(request.Node), Command: args[1:]}
			return a.request(ctx, changeOptions{detach: detach, override: request.Override}, args[0], wire.ChangeRequest{Request: change})
		}
		if detach {
			return problem.New("--detach goes with --as-change", "pass both")
		}
		c, err := a.client()
		if err != nil {
			return err
		}
		request.Args = args[1:]
		if stdin {
			if request.Stdin, err = a.readStdin(); err != nil {
				return err
			}
		}
		frames, err := c.Open(ctx, http.MethodPost, client.Path("/clusters/%s/exec", args[0]), request)
		if mayHaveArrived(err) {
			return lostAnswer{err}
		}
		if err != nil {
			return err
		}
		defer frames.Close()
		return a.relay(frames)
	}
	command := a.command("exec NAME -- COMMAND...",
		"Run a command in a node's service environment, and exit as it does", cobra.MinimumNArgs(2), run)
	command.Flags().StringVar(&request.Node, "node", "", "the node; by default the first that answers")
	command.Flags().BoolVar(&request.Unprivileged, "unprivileged", false,
		"run as the services' account rather than as root, if they have one")
	command.Flags().BoolVarP(&stdin, "stdin", "i", false, "read standard input to its end, and pass it on")
	command.Flags().BoolVar(&asChange, "as-change", false, "run it as a change, which can wait for approval; its output comes at the end")
	command.Flags().BoolVarP(&detach, "detach", "d", false, "with --as-change, return once the change has been accepted")
	overrideFlag(command, &request.Override)
	command.MarkFlagsMutuallyExclusive("as-change", "stdin")
	command.MarkFlagsMutuallyExclusive("as-change", "unprivileged")
	return a.completing("/clusters", a.completingNodes("node", command))
}

func (a *app) readStdin() ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(a.stdin, maxStdinBytes+1))
	if len(data) > maxStdinBytes {
		return nil, problem.New("standard input is larger than "+wire.ByteSize(maxStdinBytes), "put the data in an image")
	}
	return data, err
}

// relay passes a program's output through untouched, as ssh would.
func (a *app) relay(frames io.Reader) error {
	var stdout, stderr []byte
	decoder := json.NewDecoder(frames)
	for {
		var frame protocol.ExecFrame
		if err := decoder.Decode(&frame); err != nil {
			return lostAnswer{errors.New("the connection broke before the command ended")}
		}
		if a.json() {
			stdout = append(stdout, frame.Stdout...)
			stderr = append(stderr, frame.Stderr...)
		} else {
			_, _ = a.stdout.Write(frame.Stdout)
			_, _ = a.stderr.Write(frame.Stderr)
		}
		if code := frame.ExitCode; code != nil {
			result := map[string]any{"exit_code": *code, "stdout": string(stdout), "stderr": string(stderr)}
			return errors.Join(a.showIfJSON(result), exitStatus(*code))
		}
	}
}
