package starter

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/document"
	"caravan/internal/template"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) templateCommand() *cobra.Command {
	return group("template", "Look at, copy and sync templates; `caravan apply` creates and edits them",
		a.templateListCommand(),
		a.templateDeleteCommand(),
		a.templateSyncCommand(),
		a.scheduleCommand(),
		a.onTemplate("show NAME", "Show a template", cobra.ExactArgs(1), a.showTemplate),
		a.onTemplate("copy NAME NEW-NAME", "Copy a template into this project, to edit it",
			cobra.ExactArgs(2), a.copyTemplate),
		a.onTemplate("export NAME...", "Print templates, and those that they use, as a file that applies again",
			cobra.MinimumNArgs(1), a.exportTemplates),
	)
}

// templateAction gets a command's arguments and its --kind.
type templateAction func(ctx context.Context, args []string, kind string) error

// onTemplate builds a command whose arguments start with a template's name or id.
func (a *app) onTemplate(use, short string, args cobra.PositionalArgs, action templateAction) *cobra.Command {
	var kind string
	run := func(ctx context.Context, args []string) error { return action(ctx, args, kind) }
	command := a.command(use, short, args, run)
	command.Flags().StringVar(&kind, "kind", "", "NodeGroupTemplate or ClusterTemplate, if both have the name")
	return a.completing("/templates", command)
}

func (a *app) showTemplate(ctx context.Context, args []string, kind string) error {
	found, err := get[template.Template](ctx, a, "/templates/%s?kind=%s", args[0], kind)
	if err != nil {
		return err
	}
	if a.json() {
		return a.printJSON(found)
	}
	a.say("# %s: %s, last changed %s", found.ID, ownerOf(found), cellText(found.UpdatedAt))
	return a.showFile(found.Definition)
}

func (a *app) copyTemplate(ctx context.Context, args []string, kind string) error {
	route := client.Path("/templates/%s/copies?kind=%s", args[0], kind)
	made, err := call[template.Template](ctx, a, http.MethodPost, route, wire.CopyRequest{Name: args[1]})
	if err != nil {
		return err
	}
	return a.show(made, func() {
		a.say("Made %s. To edit it, apply what `caravan template export %s` prints.", made.Label(), made.Name)
	})
}

func (a *app) exportTemplates(ctx context.Context, names []string, kind string) error {
	var all []template.Definition
	var texts []string
	for _, name := range names {
		definitions, err := get[[]template.Definition](ctx, a, "/templates/%s/files?kind=%s", name, kind)
		if err != nil {
			return err
		}
		for _, definition := range definitions {
			text, err := document.YAML(definition)
			if err != nil {
				return err
			}
			if !slices.Contains(texts, text) {
				all = append(all, definition)
				texts = append(texts, text)
			}
		}
	}
	return a.show(all, func() { fmt.Fprint(a.stdout, strings.Join(texts, "---\n")) })
}

func ownerOf(t template.Template) string {
	switch {
	case t.IsDefault && t.Project == "":
		return "default"
	case t.IsDefault:
		return "default for " + t.Project
	case t.IsPublic:
		return t.Project + ", public"
	}
	return t.Project
}

func (a *app) templateListCommand() *cobra.Command {
	const maxContentLength = 60
	return a.command("list", "List templates of both kinds", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		templates, err := get[[]template.Template](ctx, a, "/templates")
		if err != nil {
			return err
		}
		rows := newTable("NAME", "KIND", "PLUGIN", "OWNER", "CONTENT")
		return showList(a, templates, rows, func(t template.Template) []any {
			content := t.NodeProcesses
			for _, entry := range t.NodeGroups {
				content = append(content, fmt.Sprintf("%s=%d", entry.Name, *cmp.Or(entry.Count, new(0))))
			}
			summary := wire.Abridge(cellText(content), maxContentLength)
			return []any{t.Name, t.Kind, t.PluginName + " " + t.PluginVersion, ownerOf(t), summary}
		})
	})
}

// describeResult says what became of one stored document, or would.
