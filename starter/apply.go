package starter

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) applyCommand() *cobra.Command {
	var paths []string
	var refresh bool
	var options changeOptions
	run := func(ctx context.Context, _ []string) error {
		request, err := a.applyRequest(options, paths)
		if err != nil {
			return err
		}
		request.RefreshTemplates = refresh
		return a.apply(ctx, options, request)
	}
	command := a.command("apply -f FILE|DIR|-", "Make clusters, templates, ConfigMaps and notifications match their files",
		cobra.NoArgs, run)
	command.Flags().StringArrayVarP(&paths, "file", "f", nil,
		"a YAML or JSON file, a directory of them, or - for standard input; may be repeated")
	_ = command.MarkFlagRequired("file")
	command.Flags().BoolVar(&refresh, "refresh-templates", false,
		"take clusters' templates as they are now, not as the clusters have kept them")
	options.bind(command)
	return command
}

func (a *app) applyRequest(options changeOptions, paths []string) (wire.ApplyRequest, error) {
	if err := options.check(); err != nil {
		return wire.ApplyRequest{}, err
	}
	files, err := a.readFiles(paths)
	return wire.ApplyRequest{
		Key:             rand.Text(),
		Files:           files,
		DryRun:          options.dryRun,
		AllowRemoval:    options.yes,
		AllowDataLoss:   options.allowDataLoss,
		IgnoreChecks:    options.ignoreChecks,
		ConfirmUpgrades: isTerminal(a.stdin),
		IfRevision:      options.ifRevision.value,
		IfPlans:         options.ifPlans,
		KeepFailed:      options.keepFailed,
		Strict:          options.strict,
	}, err
}

func (a *app) apply(ctx context.Context, options changeOptions, request wire.ApplyRequest) error {
	reply, err := a.sendUntilConfirmed(ctx, request)
	if err != nil {
		return err
	}
	var worst exitStatus
	for i := range reply.Items {
		err := a.concludeItem(ctx, options, &reply.Items[i])
		status, isStatus := errors.AsType[exitStatus](err)
		if err != nil && (!isStatus || status == exitInterrupted) {
			return err
		}
		worst = max(worst, status)
	}
	return errors.Join(a.showIfJSON(reply.Items), worst)
}

// sendUntilConfirmed asks the user about the plans that the server holds back, and sends the request again.
func (a *app) sendUntilConfirmed(ctx context.Context, request wire.ApplyRequest) (wire.ApplyReply, error) {
	for {
		reply, err := call[wire.ApplyReply](ctx, a, http.MethodPost, "/apply", request)
		if err != nil || !reply.Unconfirmed {
			return reply, err
		}
		for _, item := range reply.Items {
			if item.Preview == nil || slices.Contains(request.ConfirmedPlans, item.Preview.Digest) {
				continue
			}
			asked, err := a.confirmPlan(ctx, item.Preview)
			if err != nil {
				return reply, err
			}
			if asked {
				request.ConfirmedPlans = append(request.ConfirmedPlans, item.Preview.Digest)
			}
		}
	}
}

func (a *app) concludeItem(ctx context.Context, options changeOptions, item *wire.Applied) error {
	if item.Preview != nil || item.Change != nil {
		for _, warning := range item.Warnings {
			a.note("Warning: cluster %s: %s", item.Name, warning)
		}
		return a.conclude(ctx, options, &item.ChangeReply)
	}
	if !a.json() {
		a.say("%s", describeResult(item.Result, options.dryRun))
		if item.SigningSecret != "" {
			a.say("  Give the receiver this signing secret. It is not shown again: %s", item.SigningSecret)
		}
	}
	if options.checkOnly && item.Changes() {
		return exitStatus(exitWouldChange)
	}
	return nil
}
