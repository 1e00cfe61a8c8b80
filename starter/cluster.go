package starter

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

func (a *app) clusterCommand() *cobra.Command {
	return group("cluster", "Look at and change clusters",
		a.clusterCreateCommand(),
		a.clusterAdoptCommand(),
		a.clusterRetireCommand(),
		a.clusterListCommand(),
		a.clusterShowCommand(),
		a.clusterHealthCommand(),
		a.clusterExportCommand(),
		a.clusterHistoryCommand(),
		a.clusterWaitCommand(),
		a.clusterScaleCommand(),
		a.clusterRestartCommand(),
		a.clusterRollCommand(),
		a.clusterStopCommand(),
		a.clusterStartCommand(),
		a.clusterConvertCommand(),
		a.clusterReplaceCommand(),
		a.requestCommand("delete NAME", "Delete a cluster with its nodes and their data",
			cobra.ExactArgs(1), bareRequest(wire.KindDelete)),
		a.clusterRunCommand(),
		a.clusterBackupCommand(),
		a.clusterBackupsCommand(),
		a.verifyBackupCommand(),
		a.downloadBackupCommand(),
		a.importBackupCommand(),
		a.deleteDataCommand("delete-backup ID", "Delete a backup, or stop one that is being taken", "backup"),
		a.clusterRestoreCommand(),
		a.clusterRecoverCommand(),
		a.clusterLogsCommand(),
		a.clusterExecCommand(),
		a.clusterCredentialsCommand(),
		a.clusterRotateCommand(),
	)
}

// onCluster builds a command whose one argument is a cluster's name.
func (a *app) onCluster(verb, short string, action func(ctx context.Context, name string) error) *cobra.Command {
	run := func(ctx context.Context, args []string) error { return action(ctx, args[0]) }
	return a.completing("/clusters", a.command(verb+" NAME", short, cobra.ExactArgs(1), run))
}

func (a *app) clusterCreateCommand() *cobra.Command {
	var templateName, backup, until string
	var pairs []string
	build := func([]string) (wire.ChangeRequest, error) {
		if templateName == "" && backup == "" {
			return wire.ChangeRequest{}, problem.New("nothing says what the cluster is like", "give --template or --from-backup")
		}
		counts, err := parseCounts(pairs)
		request := wire.Request{Kind: wire.KindCreate, Counts: counts, Backup: backup, PointInTime: until}
		return wire.ChangeRequest{Request: request, Template: templateName}, err
	}
	command := a.requestCommand("create NAME", "Create a cluster from a cluster template, a backup, or both",
		cobra.ExactArgs(1), build)
	command.Flags().StringVar(&templateName, "template", "", "the template's name or id")
	command.Flags().StringVar(&backup, "from-backup", "", "start with this backup's data; without --template, be like its cluster")
	command.Flags().StringVar(&until, "until", "", "with --from-backup, "+untilHelp)
	command.Flags().StringSliceVar(&pairs, "count", nil, "GROUP=N; may be repeated")
	_ = command.RegisterFlagCompletionFunc("template", a.namesIn("/templates"))
	_ = command.RegisterFlagCompletionFunc("from-backup", a.namesIn("/backups"))
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}

func (a *app) clusterScaleCommand() *cobra.Command {
	var remove []string
	build := func(args []string) (wire.ChangeRequest, error) {
		counts, err := parseCounts(args[1:])
		if err != nil {
			return wire.ChangeRequest{}, err
		}
		if len(counts) == 0 && len(remove) == 0 {
			return wire.ChangeRequest{}, problem.New("no group or node is named", "give GROUP=N, or --remove NODE")
		}
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindScale, Counts: counts, Remove: remove}}, nil
	}
	command := a.requestCommand("scale NAME GROUP=N...", "Change how many nodes groups have", cobra.MinimumNArgs(1), build)
	command.Flags().StringSliceVar(&remove, "remove", nil, "a node that must go; may be repeated")
	return a.completingThen(a.groupCounts, a.completingNodes("remove", command))
}

func (a *app) clusterReplaceCommand() *cobra.Command {
	build := func(args []string) (wire.ChangeRequest, error) {
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindReplace, Remove: args[1:]}}, nil
	}
	command := a.requestCommand("replace NAME NODE...", "Replace nodes, dead or alive, with new ones",
		cobra.MinimumNArgs(2), build)
	return a.completingThen(a.nodeNames, command)
}

func parseCounts(pairs []string) (map[string]int, error) {
	var problems problem.List
	counts := map[string]int{}
	for _, pair := range pairs {
		group, text, _ := strings.Cut(pair, "=")
		count, err := strconv.Atoi(text)
		if _, repeated := counts[group]; repeated {
			problems.Add("", "group "+problem.Quote(group)+" is named twice", "give it once")
		} else if err != nil || strings.HasPrefix(text, "+") {
			problems.Add("", problem.Quote(pair)+" is not GROUP=N",
				"give the number of nodes that the group should have, such as member=5")
		}
		counts[group] = count
	}
	return counts, problems.Err()
}

func (a *app) clusterRestartCommand() *cobra.Command {
	var nodes []string
	build := func([]string) (wire.ChangeRequest, error) {
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindRestart, Nodes: nodes}}, nil
	}
	command := a.requestCommand("restart NAME", "Restart services node by node, leader last", cobra.ExactArgs(1), build)
	command.Flags().StringSliceVar(&nodes, "node", nil, "restart only this node; may be repeated")
	return a.completingNodes("node", command)
}

func (a *app) clusterWaitCommand() *cobra.Command {
	var limit time.Duration
	run := func(ctx context.Context, name string) error {
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
			defer cancel()
		}
		last, err := a.waitForAll(ctx, name)
		if ctx.Err() == context.DeadlineExceeded {
			return fmt.Errorf("cluster %s is still changing after %s", name, limit)
		}
		return a.showEnded(last, err)
	}
	command := a.onCluster("wait", "Follow a cluster's changes until none is left, and exit as the last one did", run)
	command.Flags().DurationVar(&limit, "timeout", 0, "give up after this long, such as 5m")
	return command
}

func (a *app) waitForAll(ctx context.Context, name string) (last wire.Change, verdict error) {
	for ctx.Err() == nil {
		changes, err := get[[]wire.Change](ctx, a, "/clusters/%s/changes", name)
		if err != nil {
			return last, err
		}
		next := slices.IndexFunc(changes, isUnfinished)
		if next < 0 {
			newest := lastToEnd(changes)
			if newest.ID == last.ID {
				return last, verdict
			}
			return newest, a.report(ctx, newest)
		}
		last, verdict = a.follow(ctx, changes[next])
		if !last.Finished() {
			break
		}
	}
	return last, verdict
}
