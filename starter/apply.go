package starter

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"caravan/internal/template"
	"caravan/internal/wire/plantext"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

// applyOptions are the flags that only an apply has.
type applyOptions struct {
	paths                     []string
	recursive, refresh, prune bool
	set, plan, out            string
}

func (a *app) applyCommand() *cobra.Command {
	var own applyOptions
	var options changeOptions
	run := func(ctx context.Context, _ []string) error {
		request, err := a.applyRequest(options, own)
		if err != nil {
			return err
		}
		return a.apply(ctx, options, request, own.out)
	}
	command := a.command("apply -f FILE|DIR|-", "Make clusters, templates, ConfigMaps and notifications match their files",
		cobra.NoArgs, run)
	flags := command.Flags()
	flags.StringArrayVarP(&own.paths, "file", "f", nil, "a YAML or JSON file, a directory of them, or - for standard input; may be repeated")
	flags.BoolVarP(&own.recursive, "recursive", "R", false, "also read the directories within a directory")
	flags.BoolVar(&own.refresh, "refresh-templates", false, "take clusters' templates as they are now, not as the clusters have kept them")
	flags.StringVar(&own.set, "set", "", "have all that the files describe join the set of this `name`")
	flags.BoolVar(&own.prune, "prune", false, "delete what the set has applied before, and the files no longer have")
	flags.StringVar(&own.out, "out", "", "with --dry-run, save the plan in this `file`")
	flags.StringVar(&own.plan, "plan", "", "apply the plan in this `file`, unless anything that it depends on has changed")
	options.bind(command)
	command.MarkFlagsOneRequired("file", "plan")
	for _, shaping := range strings.Fields("file recursive refresh-templates set prune out keep-failed strict if-revision if-plan ignore-check") {
		command.MarkFlagsMutuallyExclusive("plan", shaping)
	}
	return command
}

func (a *app) applyRequest(options changeOptions, own applyOptions) (wire.ApplyRequest, error) {
	if err := options.check(); err != nil {
		return wire.ApplyRequest{}, err
	}
	request := wire.ApplyRequest{
		RefreshTemplates: own.refresh,
		Set:              own.set,
		Prune:            own.prune,
		SavePlan:         own.out != "",
		Key:              rand.Text(),
		DryRun:           options.dryRun,
		AllowRemoval:     options.yes,
		AllowDataLoss:    options.allowDataLoss,
		IgnoreChecks:     options.ignoreChecks,
		ConfirmUpgrades:  isTerminal(a.stdin),
		IfRevision:       options.ifRevision.value,
		IfPlans:          options.ifPlans,
		KeepFailed:       options.keepFailed,
		Strict:           options.strict,
		Override:         options.override,
	}
	err := a.addSource(&request, own)
	return request, err
}

func (a *app) addSource(request *wire.ApplyRequest, own applyOptions) (err error) {
	if own.plan != "" {
		request.Plan, err = readPlan(own.plan)
		return err
	}
	if own.prune && !own.recursive {
		if err := checkFlat(own.paths); err != nil {
			return err
		}
	}
	request.Files, err = a.readFiles(own.paths, own.recursive)
	return err
}

// apply takes the file for the plan, if the request has that saved.
func (a *app) apply(ctx context.Context, options changeOptions, request wire.ApplyRequest, planFile string) error {
	reply, err := a.sendUntilConfirmed(ctx, request)
	if err != nil {
		return err
	}
	if err := a.writePlan(planFile, reply.Plan); err != nil {
		return err
	}
	if a.markdown() {
		a.say("%s", plantext.Markdown(reply.Items))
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
		reply, err := submit[wire.ApplyReply](ctx, a, "/apply", request, request.DryRun)
		if err != nil || !reply.Unconfirmed {
			return reply, err
		}
		if reply.Pruning != "" && !slices.Contains(request.ConfirmedPlans, reply.Pruning) {
			digests, err := a.confirmPruning(ctx, reply)
			if err != nil {
				return reply, err
			}
			request.ConfirmedPlans = append(request.ConfirmedPlans, digests...)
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

// confirmPruning names all that goes. It returns the digests of what has been agreed to.
func (a *app) confirmPruning(ctx context.Context, reply wire.ApplyReply) ([]string, error) {
	digests := []string{reply.Pruning}
	var doomed []string
	for _, item := range reply.Items {
		switch {
		case item.Action != template.Deleted:
		case item.Preview == nil:
			doomed = append(doomed, item.Kind+" "+item.Name)
		default:
			nodes := wire.Plural(len(item.Preview.Removed(true)), "node")
			doomed = append(doomed, "cluster "+item.Name+" with "+nodes+" and all their data"+plantext.ExceptKept(item.Preview))
			digests = append(digests, item.Preview.Digest)
		}
	}
	return digests, a.confirm(ctx, "delete "+strings.Join(doomed, ", and "))
}

func (a *app) concludeItem(ctx context.Context, options changeOptions, item *wire.Applied) error {
	if item.Preview != nil || item.Change != nil {
		for _, warning := range item.Warnings {
			a.note("Warning: cluster %s: %s", item.Name, warning)
		}
		return a.conclude(ctx, options, &item.ChangeReply)
	}
	if a.text() {
		a.say("%s", plantext.Result(item.Result, options.dryRun))
		if item.SigningSecret != "" {
			a.say("  Give the receiver this signing secret. It is not shown again: %s", item.SigningSecret)
		}
	}
	if options.checkOnly && item.Changes() {
		return exitStatus(exitWouldChange)
	}
	return nil
}
