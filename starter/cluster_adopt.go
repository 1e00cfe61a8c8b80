package starter

import (
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

func (a *app) clusterAdoptCommand() *cobra.Command {
	var paths, from []string
	var options changeOptions
	run := func(ctx context.Context, _ []string) error {
		request, err := a.applyRequest(options, applyOptions{paths: paths})
		if err != nil {
			return err
		}
		for _, address := range from {
			// An endpoint is taken as etcd's own client has it.
			if endpoint, err := url.Parse(address); err == nil && endpoint.Host != "" {
				address = endpoint.Host
			}
			request.AdoptFrom = append(request.AdoptFrom, strings.TrimSpace(address))
		}
		if len(from) == 0 {
			return problem.New("--from names no member", "give HOST:PORT of each")
		}
		return a.apply(ctx, options, request, "")
	}
	command := a.command("adopt -f FILE --from HOST:PORT,...", "Create a cluster whose nodes join one that Caravan has not made",
		cobra.NoArgs, run)
	command.Flags().StringArrayVarP(&paths, "file", "f", nil, "the cluster's file, or - for standard input")
	command.Flags().StringSliceVar(&from, "from", nil, "where the running members take clients")
	_ = command.MarkFlagRequired("file")
	_ = command.MarkFlagRequired("from")
	options.bind(command)
	return command
}

func (a *app) clusterRetireCommand() *cobra.Command {
	return a.requestCommand("retire NAME", "Take the old members out of a cluster that has been adopted",
		cobra.ExactArgs(1), bareRequest(wire.KindRetire))
}
