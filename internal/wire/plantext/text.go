// Package plantext writes previews for people: as text for a terminal, and as Markdown for a pull request.
package plantext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"caravan/internal/cluster"
	"caravan/internal/template"
	"caravan/internal/wire"
)

const maxUncheckedLength = 300

// Where the + and - of nodes and of diffs stand.
const (
	groupIndent      = "  "
	resultDiffIndent = "    "
	fileDiffIndent   = "          "
)

// Text is a whole preview. It ends with the plan's digest.
func Text(preview *wire.Preview) string {
	parts := []string{Headline(preview) + "\n" + details(preview), Timing(preview)}
	if preview.Changed && preview.Digest != "" {
		parts = append(parts, "Plan "+preview.Digest)
	}
	return paragraphs(parts...)
}

func paragraphs(parts ...string) string {
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, "\n")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// Headline says in a sentence what becomes of the cluster.
func Headline(preview *wire.Preview) string {
	addsNodes := slices.ContainsFunc(preview.Nodes, func(node wire.NodePreview) bool { return node.Action == wire.ActionAdd })
	switch {
	case preview.Deletes:
		return fmt.Sprintf("Cluster %s would be deleted, with its data%s.", preview.Cluster, ExceptKept(preview))
	case !preview.Changed && len(preview.Unchecked) > 0:
		return fmt.Sprintf("Cluster %s has nothing to change on the nodes that answer, at revision %d. Not checked: %s.",
			preview.Cluster, preview.Revision, wire.Abridge(Names(preview.Unchecked), maxUncheckedLength))
	case !preview.Changed:
		return fmt.Sprintf("Cluster %s is unchanged, at revision %d.", preview.Cluster, preview.Revision)
	case preview.Revision == 0 && addsNodes:
		return fmt.Sprintf("Cluster %s would be created.", preview.Cluster)
	}
	return fmt.Sprintf("Cluster %s would change from revision %d.", preview.Cluster, preview.Revision)
}

// ExceptKept follows words about the data that a change deletes. It is empty if no volume is kept.
func ExceptKept(preview *wire.Preview) string {
	kept := len(preview.KeptVolumes())
	if kept == 0 {
		return ""
	}
	return ", except for " + wire.Plural(kept, "kept volume")
}

// Timing says what the change would wait for, or is empty.
func Timing(preview *wire.Preview) string {
	switch {
	case preview.NeedsApproval && !preview.StartsAt.IsZero():
		return "It needs approval, and then a maintenance window. The next one opens at " + wire.Moment(preview.StartsAt) + "."
	case preview.NeedsApproval:
		return "It needs approval."
	case !preview.StartsAt.IsZero():
		return "It would start at " + wire.Moment(preview.StartsAt) + ", when the next maintenance window opens."
	}
	return ""
}

func details(preview *wire.Preview) string {
	var text strings.Builder
	for _, field := range preview.Fields {
		fmt.Fprintf(&text, "  %s\n", Field(field))
	}
	if len(preview.Nodes) > 0 {
		text.WriteString("\nNodes:\n")
	}
	for _, group := range Groups(preview.Nodes) {
		writeGroup(&text, group)
	}
	if len(preview.Steps) > 0 {
		text.WriteString("\nSteps, in order:\n")
	}
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, step := range Steps(preview) {
		fmt.Fprintf(columns, "  %s.\t%s\t%s\n", step.Number, step.Phase, strings.Join(strings.Fields(step.Text), " "))
	}
	_ = columns.Flush()
	for _, warning := range preview.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", warning)
	}
	for _, loss := range preview.Losses {
		fmt.Fprintf(&text, "Data may be lost: %s\n", loss)
	}
	if preview.Then != nil {
		fmt.Fprintf(&text, "\nThen, as another change:\n%s\n%s", Headline(preview.Then), details(preview.Then))
	}
	return text.String()
}

// Field says how one field of a definition changes.
func Field(field cluster.FieldChange) string {
	return fmt.Sprintf("%s: %s -> %s", field.Path, cmp.Or(field.From, "unset"), cmp.Or(field.To, "unset"))
}

func writeGroup(text *strings.Builder, group Group) {
	mark := cmp.Or(map[string]string{wire.ActionAdd: "+", wire.ActionRemove: "-"}[group.Action], "~")
	fmt.Fprintf(text, "%s%s %s (%s)\n", groupIndent, mark, Names(group.Nodes), group.Action)
	for _, line := range group.Lines {
		if line.Diff != "" && len(group.Nodes) > 1 {
			line.Text += ", as on " + group.Nodes[0]
		}
		fmt.Fprintf(text, "      %s\n", line.Text)
		if line.Diff != "" {
			fmt.Fprintln(text, Indent(line.Diff, fileDiffIndent))
		}
	}
}

// Indent puts a prefix before each line.
func Indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

// Result says what becomes, or would become, of a document that is no cluster.
func Result(result template.Result, dryRun bool) string {
	text := result.Kind + " " + result.Name + ": "
	if dryRun && result.Changes() {
		text += "would be "
	}
	text += result.Action
	for _, warning := range result.Warnings {
		text += "\n  Warning: " + warning
	}
	if result.Diff != "" {
		text += "\n" + Indent(result.Diff, resultDiffIndent)
	}
	return text
}
