package starter

import (
	"context"
	"errors"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

func (a *app) templateSyncCommand() *cobra.Command {
	var options wire.SyncOptions
	var assignments []string
	var every time.Duration
	var checkOnly, detach bool
	run := func(ctx context.Context, _ []string) error {
		mode := changeOptions{dryRun: options.DryRun, checkOnly: checkOnly}
		if err := mode.check(); err != nil {
			return err
		}
		if err := completeSyncOptions(&options, assignments); err != nil {
			return err
		}
		if every != 0 {
			return a.schedule(ctx, options, every)
		}
		sync, err := call[wire.Sync](ctx, a, http.MethodPost, "/template-syncs", options)
		if err != nil {
			return err
		}
		a.note("Sync %s\n  %s", sync.ID, sync.UIURL)
		if detach {
			return a.showIfJSON(sync)
		}
		name := path.Base(sync.ID)
		for !sync.Finished {
			sync, err = poll[wire.Sync](ctx, a, "/template-syncs/%s?wait=30", name)
			if err != nil {
				return err
			}
		}
		err = a.show(sync, func() { a.saySync(sync, options.DryRun) })
		return errors.Join(err, syncVerdict(sync, options.DryRun, checkOnly))
	}
	command := a.command("sync", "Bring in default templates, each directory whole or not at all", cobra.NoArgs, run)
	flags := command.Flags()
	flags.StringVarP(&options.Directory, "directory", "d", "",
		"where to start, on the control plane's machine; by default the plugins' own sets")
	flags.BoolVarP(&options.NoRecurse, "norecurse", "n", false, "leave out subdirectories")
	flags.StringArrayVar(&options.ConfigFiles, "config-file", nil,
		"an INI file with values for placeholders, and a list of plugins; may be repeated")
	flags.StringArrayVar(&assignments, "set", nil, "NAME=VALUE for a placeholder; may be repeated")
	flags.StringVarP(&options.Project, "for-project", "t", "", "make them defaults of this project alone")
	flags.BoolVar(&options.Prune, "prune", false, "delete the defaults whose files are gone")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&checkOnly, "check", false, "with --dry-run, exit 4 if anything would change")
	flags.BoolVar(&detach, "detach", false, "return once the sync has started")
	flags.DurationVar(&every, "every", 0, "repeat at this interval, such as 1h, starting now")
	pluginFilterFlags(command, &options.PluginNames, &options.PluginVersions)
	return command
}

func completeSyncOptions(options *wire.SyncOptions, assignments []string) (err error) {
	options.Set = map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return problem.New("--set "+problem.Quote(assignment)+" is not NAME=VALUE", "write it like flavor_id=2")
		}
		options.Set[name] = value
	}
	paths := []*string{&options.Directory}
	for i := range options.ConfigFiles {
		paths = append(paths, &options.ConfigFiles[i])
	}
	for _, path := range paths {
		if *path == "" {
			continue
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) saySync(sync wire.Sync, dryRun bool) {
	for _, report := range sync.Reports {
		if report.Refused {
			a.say("%s: refused, and left as it was\n%s", report.Set, plantext.Indent(report.Problems.Error(), "  "))
			continue
		}
		a.say("%s:", report.Set)
		for _, result := range report.Templates {
			a.say("%s", plantext.Indent(plantext.Result(result, dryRun), "  "))
		}
	}
	a.say("%s.", sync.SyncSummary)
	if dryRun {
		a.say("This was a dry run.")
	}
	if sync.Sets == 0 && sync.Error == "" {
		a.note("Warning: no template was found, or the plugin filter selects none.")
	}
	if sync.Error != "" {
		a.note("The sync stopped: %s", sync.Error)
	}
}

func syncVerdict(sync wire.Sync, dryRun, checkOnly bool) exitStatus {
	changed := sync.Created+sync.Updated+sync.Deleted > 0
	partlyDone := sync.RefusedSets > 0 && changed && !dryRun
	switch {
	case sync.Error != "" || partlyDone:
		return exitFailed
	case sync.RefusedSets > 0:
		return exitBadInput
	case checkOnly && changed:
		return exitWouldChange
	}
	return 0
}
