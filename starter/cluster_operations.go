package starter

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

func (a *app) clusterRunCommand() *cobra.Command {
	build := func(args []string) (wire.ChangeRequest, error) {
		parameters, err := parseParameters(args[2:])
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindOperation, Operation: args[1], Parameters: parameters}}, err
	}
	return a.requestCommand("run NAME OPERATION [KEY=VALUE...]", "Run one of the operations that `caravan plugin show` lists",
		cobra.MinimumNArgs(2), build)
}

func parseParameters(pairs []string) (map[string]string, error) {
	var problems problem.List
	parameters := map[string]string{}
	for _, pair := range pairs {
		key, value, isPair := strings.Cut(pair, "=")
		if _, repeated := parameters[key]; repeated {
			problems.Add("", "parameter "+problem.Quote(key)+" is named twice", "give it once")
		} else if !isPair {
			problems.Add("", problem.Quote(pair)+" is not KEY=VALUE", "`caravan plugin show` lists the parameters")
		}
		parameters[key] = value
	}
	return parameters, problems.Err()
}

// anewFlags are those of the commands that start a cluster anew.
type anewFlags struct{ counts, remove []string }

func (f *anewFlags) bind(command *cobra.Command) {
	command.Flags().StringSliceVar(&f.counts, "count", nil, "GROUP=N, to come back at another size; may be repeated")
	command.Flags().StringSliceVar(&f.remove, "remove", nil, "a node to replace although it answers; may be repeated")
}

func (f *anewFlags) complete(request wire.Request) (_ wire.ChangeRequest, err error) {
	request.Remove = f.remove
	request.Counts, err = parseCounts(f.counts)
	return wire.ChangeRequest{Request: request}, err
}

const untilHelp = "replay the archived log up to this time, or with latest to its end"

func (a *app) clusterRestoreCommand() *cobra.Command {
	var flags anewFlags
	request := wire.Request{Kind: wire.KindRestore}
	build := func(args []string) (_ wire.ChangeRequest, err error) {
		if request.PointInTime != "" {
			request.Backup = cmp.Or(request.Backup, wire.LatestBackup)
		}
		if request.Backup == "" {
			return wire.ChangeRequest{}, problem.New("no backup is named", "give --from with its id, or with latest")
		}
		if request.Parameters, err = parseParameters(args[1:]); err != nil {
			return wire.ChangeRequest{}, err
		}
		return flags.complete(request)
	}
	command := a.requestCommand("restore NAME --from ID|latest [KEY=VALUE...]", "Replace a cluster's data with a backup's",
		cobra.MinimumNArgs(1), build)
	command.Flags().StringVar(&request.Backup, "from", "", "the backup's id, or latest")
	command.Flags().StringVar(&request.PointInTime, "until", "", untilHelp+"; without --from, after the last backup before then")
	command.Flags().StringVar(&request.Image, "image", "", "move all nodes to this image too")
	_ = command.RegisterFlagCompletionFunc("from", a.namesIn("/backups"))
	flags.bind(command)
	return a.completingNodes("remove", command)
}

func (a *app) clusterRecoverCommand() *cobra.Command {
	var flags anewFlags
	var source string
	build := func([]string) (wire.ChangeRequest, error) {
		return flags.complete(wire.Request{Kind: wire.KindRecover, Nodes: strings.Fields(source)})
	}
	command := a.requestCommand("recover NAME", "Go on from a surviving node, after the quorum is lost for good", cobra.ExactArgs(1), build)
	command.Flags().StringVar(&source, "from", "", "the node whose data is taken; by default the most advanced")
	flags.bind(command)
	return a.completingNodes("from", a.completingNodes("remove", command))
}
