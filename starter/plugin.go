package starter

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/plugin"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
	"caravan/internal/wire/plantext"
)

func (a *app) pluginCommand() *cobra.Command {
	show := a.command("show NAME", "Show a plugin with its operations, and every setting with its type and default",
		cobra.ExactArgs(1), a.showPlugin)
	check := a.command("check NAME", "Run the conformance suite on a plugin; no node is started",
		cobra.ExactArgs(1), a.checkPlugin)
	return group("plugin", "Look at the kinds of software that Caravan can run",
		a.command("list", "List plugins", cobra.NoArgs, a.listPlugins),
		a.completing("/plugins", show),
		a.completing("/plugins", check),
	)
}

func (a *app) listPlugins(ctx context.Context, _ []string) error {
	plugins, err := get[[]wire.PluginSummary](ctx, a, "/plugins")
	if err != nil {
		return err
	}
	return showList(a, plugins, newTable("NAME", "VERSIONS", "PROCESSES", "ABOUT"), func(p wire.PluginSummary) []any {
		return []any{p.Name, p.Versions, p.Processes, p.Title + p.Error}
	})
}

func (a *app) checkPlugin(ctx context.Context, args []string) error {
	checks, err := call[[]plugin.Check](ctx, a, http.MethodPost, client.Path("/plugins/%s/check", args[0]), nil)
	if err != nil {
		return err
	}
	return a.showChecks(checks)
}

func (a *app) showPlugin(ctx context.Context, args []string) error {
	description, err := get[plugin.Description](ctx, a, "/plugins/%s", args[0])
	if err != nil {
		return err
	}
	return a.show(description, func() { a.sayPlugin(description) })
}

func (a *app) sayPlugin(d plugin.Description) {
	facts := table{{"versions", d.Versions}, {"processes", d.Processes}}
	for _, need := range plugin.Distinct(d.Needs) {
		facts.add("needs", need.Program)
	}
	for _, upgrade := range d.Upgrades {
		facts.add("upgrade", upgrade.From+" to "+upgrade.To)
	}
	a.say("%s: %s\n%s", d.Name, d.Title, plantext.Indent(facts.String(), "  "))
	if len(d.Links) > 0 {
		links := newTable("LINK", "PLUGIN", "DESCRIPTION")
		for _, link := range d.Links {
			links.add(link.Name, cmp.Or(link.Plugin, "any"), link.Description)
		}
		a.say("\n%s", links)
	}
	if len(d.Addons) > 0 {
		kinds := newTable("KIND OF ADDON", "DESCRIPTION")
		for _, kind := range d.Addons {
			kinds.add(kind.Name, kind.Description)
		}
		a.say("\n%s", kinds)
	}
	if len(d.Operations) > 0 {
		a.say("\n%s", operationsTable(d.Operations))
	}
	settings := newTable("TARGET", "SETTING", "TYPE", "SCOPE", "DEFAULT", "DESCRIPTION")
	for _, key := range d.Configs {
		if len(key.Choices) > 0 {
			key.Description += ": " + strings.Join(key.Choices, ", ")
		}
		if key.Fixed {
			key.Description += " (set at creation)"
		} else if key.OnChange != "" {
			key.Description += " (on change: " + key.OnChange + ")"
		}
		settings.add(key.Target, key.Name, key.Type, key.Scope, key.Default.Text(), key.Description)
	}
	if len(d.Configs) > 0 {
		a.say("\n%s", settings)
	}
	for _, target := range d.Targets {
		if target.Open {
			a.say("\nUnder the target %s, you choose the names.", target.Name)
		} else {
			a.say("\nOther settings go, unchecked, under the target %s.unlisted.", target.Name)
		}
	}
}

func operationsTable(operations []plugin.Operation) *table {
	rows := newTable("OPERATION", "PARAMETER", "DEFAULT", "DESCRIPTION")
	for _, operation := range operations {
		if operation.HasOwnCommand() {
			operation.Description += " (caravan cluster " + operation.Name + ")"
		}
		rows.add(operation.Name, "", "", operation.Description)
		for _, parameter := range operation.Parameters {
			value := cmp.Or(strings.Join(parameter.Choices, "|"), strings.ToUpper(parameter.Type))
			byDefault := parameter.Default.Text()
			if parameter.Required {
				byDefault = "required"
			}
			rows.add("", parameter.Name+"="+value, byDefault, parameter.Description)
		}
	}
	return rows
}
