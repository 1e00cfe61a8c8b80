package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) applyCommand() *cobra.Command {
	var paths []string
	var options changeOptions
	command := a.command("apply -f FILE|DIR|-", "Make clusters match their files", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		files, err := a.readFiles(paths)
		if err = cmp.Or(options.check(), err); err != nil {
			return err
		}
		return a.apply(ctx, options, wire.ApplyRequest{Files: files})
	})
	command.Flags().StringArrayVarP(&paths, "file", "f", nil, "a YAML or JSON file, a directory of them, or - for standard input; may be repeated")
	_ = command.MarkFlagRequired("file")
	options.bind(command)
	return command
}

func (a *app) apply(ctx context.Context, options changeOptions, request wire.ApplyRequest) error {
	request.Key, request.DryRun, request.AllowRemoval = rand.Text(), options.dryRun, options.yes
	request.IfRevision, request.KeepFailed = options.ifRevision.value, options.keepFailed
	reply, err := call[wire.ApplyReply](ctx, a, http.MethodPost, "/apply", request)
	for err == nil && reply.Unconfirmed {
		request.Confirmed = map[string][]string{}
		for _, item := range reply.Items {
			request.Confirmed[item.Name] = item.Preview.Removed(true)
			if err := a.confirmRemoval(ctx, item.Preview); err != nil {
				return err
			}
		}
		reply, err = call[wire.ApplyReply](ctx, a, http.MethodPost, "/apply", request)
	}
	if err != nil {
		return err
	}
	var worst exitStatus
	for i := range reply.Items {
		err := a.conclude(ctx, options, &reply.Items[i].ChangeReply)
		status, isStatus := errors.AsType[exitStatus](err)
		if err != nil && (!isStatus || status == exitInterrupted) {
			return err
		}
		worst = max(worst, status)
	}
	return errors.Join(a.show(reply.Items, func() {}), worst)
}
