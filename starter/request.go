package starter

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/client"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// changeOptions are the flags of every command that changes a cluster.
type changeOptions struct {
	dryRun, checkOnly, detach, yes, keepFailed, strict bool
	ifRevision                                         optionalInt
}

func (o *changeOptions) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "show what would be done, and do nothing")
	flags.BoolVar(&o.checkOnly, "check", false, "with --dry-run, exit 4 if anything would change")
	flags.BoolVarP(&o.detach, "detach", "d", false, "return once the change has been accepted")
	flags.BoolVar(&o.keepFailed, "keep-failed", false, "on failure, leave the nodes as they are instead of rolling back")
	flags.BoolVar(&o.strict, "strict", false, "refuse if a script would be skipped")
	flags.Var(&o.ifRevision, "if-revision", "refuse unless the cluster is at this revision; 0 means that it must not exist")
	yesFlag(command, &o.yes)
}

func (o *changeOptions) check() error {
	if o.checkOnly && !o.dryRun {
		return problem.New("--check goes with --dry-run", "pass both")
	}
	return nil
}

type optionalInt struct{ value *int }

func (o *optionalInt) Type() string   { return "int" }
func (o *optionalInt) String() string { return "" }

func (o *optionalInt) Set(text string) error {
	number, err := strconv.Atoi(text)
	if o.value = &number; err != nil || number < 0 {
		return errors.New("it must be a whole number")
	}
	return nil
}

// changing builds a command that sends one request about the cluster that its first argument names.
func (a *app) changing(use, short string, args cobra.PositionalArgs, build func(args []string) (wire.ChangeRequest, error)) *cobra.Command {
	var options changeOptions
	command := a.command(use, short, args, func(ctx context.Context, args []string) error {
		request, err := build(args)
		if err != nil {
			return err
		}
		return a.request(ctx, options, args[0], request)
	})
	options.bind(command)
	return a.completing("/clusters", command)
}

func (a *app) request(ctx context.Context, options changeOptions, name string, request wire.ChangeRequest) error {
	if err := options.check(); err != nil {
		return err
	}
	request.Key, request.IfRevision, request.KeepFailed, request.Strict = rand.Text(), options.ifRevision.value, options.keepFailed, options.strict
	send := func(dryRun bool) (wire.ChangeReply, error) {
		request.DryRun = dryRun
		return call[wire.ChangeReply](ctx, a, http.MethodPost, client.Path("/clusters/%s/changes", name), request)
	}
	if !options.yes && !options.dryRun && !slices.Contains([]string{wire.KindRestart, wire.KindRetry, wire.KindHook}, request.Kind) {
		reply, err := send(true)
		refusal, _ := errors.AsType[*wire.Error](err)
		switch {
		case err == nil && request.Kind == wire.KindDelete:
			err = a.confirm(ctx, "delete cluster "+name+" with "+wire.Plural(len(reply.Preview.Removed(true)), "node")+" and all their data")
		case err == nil:
			err, request.Remove = a.confirmRemoval(ctx, reply.Preview), reply.Preview.Removed(false)
		case refusal != nil && refusal.Status == http.StatusConflict && len(request.Remove) == 0:
			// It will wait its turn, and be refused then if it would remove anything.
			err = nil
		}
		if request.RemoveNoOthers = true; err != nil {
			return err
		}
	}
	reply, err := send(options.dryRun)
	if err != nil {
		return err
	}
	err = a.conclude(ctx, options, &reply)
	return a.showEnded(reply, err)
}

func (a *app) confirmRemoval(ctx context.Context, preview *wire.Preview) error {
	removed := preview.Removed(true)
	if len(removed) == 0 {
		return nil
	}
	if isTerminal(a.stdin) {
		a.note("%s\n", describePreview(preview))
	}
	return a.confirm(ctx, "remove "+wire.Abridge(strings.Join(removed, ", "), 300)+", with all data")
}

// conclude shows a preview, or follows the change and updates the reply with how it ended.
func (a *app) conclude(ctx context.Context, options changeOptions, reply *wire.ChangeReply) (err error) {
	if reply.Change == nil {
		if !a.json() {
			a.say("%s", describePreview(reply.Preview))
		}
		if options.checkOnly && reply.Preview.Changed {
			return exitStatus(exitWouldChange)
		}
		return nil
	}
	if options.detach {
		a.introduce(*reply.Change)
		return nil
	}
	*reply.Change, err = a.follow(ctx, *reply.Change)
	return err
}
