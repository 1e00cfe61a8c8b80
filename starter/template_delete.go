package starter

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
	"caravan/internal/wire/plantext"
)

func (a *app) templateDeleteCommand() *cobra.Command {
	var defaults, yes bool
	var filter wire.DefaultsFilter
	run := func(ctx context.Context, names []string, kind string) error {
		if defaults {
			filter.Names = names
			return a.deleteDefaults(ctx, filter, yes)
		}
		hasFilter := len(filter.PluginNames) > 0 || len(filter.PluginVersions) > 0
		if len(names) != 1 || hasFilter {
			return problem.New("name one template",
				"or, as an admin, pass --defaults with names, --plugin-name or --plugin-version")
		}
		route := client.Path("/templates/%s?kind=%s", names[0], kind)
		deleted, err := call[template.Template](ctx, a, http.MethodDelete, route, nil)
		if err != nil {
			return err
		}
		return a.show(deleted, func() { a.say("Deleted %s.", deleted.Label()) })
	}
	command := a.onTemplate("delete NAME | --defaults [NAME...]", "Delete a template; clusters keep their copy of it",
		cobra.ArbitraryArgs, run)
	command.Flags().BoolVar(&defaults, "defaults", false, "delete default templates (admins only)")
	pluginFilterFlags(command, &filter.PluginNames, &filter.PluginVersions)
	yesFlag(command, &yes)
	return command
}

func pluginFilterFlags(command *cobra.Command, names, versions *[]string) {
	command.Flags().StringSliceVarP(names, "plugin-name", "p", nil, "only this plugin's; may be repeated")
	command.Flags().StringSliceVar(versions, "plugin-version", nil,
		"only this version's, as 2.3 or spark.2.3; may be repeated")
}

func (a *app) deleteDefaults(ctx context.Context, filter wire.DefaultsFilter, yes bool) error {
	send := func(dryRun bool) ([]template.Result, error) {
		filter.DryRun = dryRun
		return call[[]template.Result](ctx, a, http.MethodPost, "/default-templates/deletions", filter)
	}
	if !yes {
		matching, err := send(true)
		if err != nil {
			return err
		}
		if err := a.confirm(ctx, "delete "+wire.Plural(len(matching), "default template")); err != nil {
			return err
		}
	}
	results, err := send(false)
	if err != nil {
		return err
	}
	return a.show(results, func() {
		for _, result := range results {
			a.say("%s", plantext.Result(result, false))
		}
	})
}
