package starter

import (
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

// rollFlags are those of the commands that go from node to node.
type rollFlags struct {
	reboot, ifNeeded bool
	timeout          time.Duration
}

func (f *rollFlags) bind(command *cobra.Command) {
	command.Flags().BoolVar(&f.reboot, "reboot", false, "then reboot each host, and wait until its node has caught up")
	command.Flags().BoolVar(&f.ifNeeded, "if-needed", false, "only on the hosts that say that they need a reboot")
	command.Flags().DurationVar(&f.timeout, "timeout", wire.DefaultRollTimeout, "how long a command may take, and then a reboot")
}

func (f *rollFlags) roll(command []string) (*wire.Roll, error) {
	if f.timeout < time.Second {
		return nil, problem.New("--timeout is less than a second", "give a time such as 45m")
	}
	return &wire.Roll{Command: command, Reboot: f.reboot, IfNeeded: f.ifNeeded, TimeoutSeconds: int(f.timeout.Seconds())}, nil
}

func (a *app) clusterRollCommand() *cobra.Command {
	var flags rollFlags
	var nodes []string
	var command *cobra.Command
	build := func(args []string) (wire.ChangeRequest, error) {
		// Without the dashes, a flag of the user's command could be taken for one of these.
		if len(args) > 1 && command.ArgsLenAtDash() != 1 {
			return wire.ChangeRequest{}, problem.New("the command must follow --", "write: caravan cluster roll NAME -- COMMAND")
		}
		roll, err := flags.roll(args[1:])
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindRoll, Roll: roll, Nodes: nodes}}, err
	}
	command = a.requestCommand("roll NAME [--reboot] [-- COMMAND...]", "Run a command on node after node, or reboot them, leader last",
		cobra.MinimumNArgs(1), build)
	flags.bind(command)
	command.Flags().StringSliceVar(&nodes, "node", nil, "only this node, which need not be healthy; may be repeated")
	return a.completingNodes("node", command)
}

func (a *app) clusterStopCommand() *cobra.Command {
	return a.requestCommand("stop NAME", "Stop a cluster's services until it is started, and keep its nodes and data",
		cobra.ExactArgs(1), bareRequest(wire.KindStop))
}

func (a *app) clusterStartCommand() *cobra.Command {
	var nodes []string
	build := func([]string) (wire.ChangeRequest, error) {
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindStart, Nodes: nodes}}, nil
	}
	command := a.requestCommand("start NAME", "Start a cluster that has been stopped", cobra.ExactArgs(1), build)
	command.Flags().StringSliceVar(&nodes, "node", nil, "start only this node; may be repeated")
	return a.completingNodes("node", command)
}
