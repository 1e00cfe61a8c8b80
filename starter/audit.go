package starter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) auditCommand() *cobra.Command {
	var wanted wire.AuditQuery
	var since span
	run := func(ctx context.Context, _ []string) error {
		if since.Duration > 0 {
			wanted.Since = time.Now().Add(-since.Duration)
		}
		entries, err := a.auditEntries(ctx, wanted)
		if err != nil {
			return err
		}
		slices.Reverse(entries)
		return showList(a, entries, newTable("WHEN", "PROJECT", "WHO", "ACTION", "OF", "OUTCOME", "DETAIL"), func(e wire.AuditEntry) []any {
			return []any{e.Time, e.Project, e.Actor, e.Action, wire.Abridge(strings.Join(e.Targets, ", "), 60), e.Outcome, describeEntry(e)}
		})
	}
	command := a.command("audit", "List who has done what in the project, the newest last", cobra.NoArgs, run)
	flags := command.Flags()
	flags.StringVar(&wanted.Actor, "actor", "", "only what the token of this name has done")
	flags.StringVar(&wanted.Target, "target", "", "only what concerns the cluster, or anything else, of this name")
	flags.Var(&since, "since", "only what is younger than this, such as 8h or 30d")
	flags.IntVarP(&wanted.Limit, "limit", "n", 50, "how many entries at most")
	flags.BoolVar(&wanted.AllProjects, "all-projects", false, "those of every project (admins only)")
	return command
}

// auditEntries reads page after page, newest first.
func (a *app) auditEntries(ctx context.Context, wanted wire.AuditQuery) (entries []wire.AuditEntry, _ error) {
	const pageSize = 1000
	const route = "/audit?actor=%s&target=%s&since=%s&before=%s&limit=%d&all_projects=%t"
	since := wanted.Since.UTC().Format(time.RFC3339)
	for {
		limit := min(pageSize, wanted.Limit-len(entries))
		page, err := get[[]wire.AuditEntry](ctx, a, route, wanted.Actor, wanted.Target, since, wanted.Before, limit, wanted.AllProjects)
		entries = append(entries, page...)
		if err != nil || len(page) < limit || len(entries) == wanted.Limit {
			return entries, err
		}
		wanted.Before = page[len(page)-1].ID
	}
}

func describeEntry(entry wire.AuditEntry) string {
	parts := []string{entry.Detail}
	if entry.Command != "" {
		parts = append(parts, "command: "+entry.Command)
	}
	if entry.Override != "" {
		parts = append(parts, "override: "+entry.Override)
	}
	return strings.TrimPrefix(strings.Join(parts, "; "), "; ")
}
