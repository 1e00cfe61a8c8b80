package starter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/wire"
)

func describePreview(preview *wire.Preview) string {
	if !preview.Changed || preview.Digest == "" {
		return describePlan(preview)
	}
	return describePlan(preview) + "\n\nPlan " + preview.Digest
}

func describePlan(preview *wire.Preview) string {
	var text strings.Builder
	fmt.Fprintln(&text, planHeadline(preview))
	for _, field := range preview.Fields {
		fmt.Fprintf(&text, "  %s\n", describeField(field))
	}
	if len(preview.Nodes) > 0 {
		text.WriteString("\nNodes:\n")
	}
	for _, node := range preview.Nodes {
		describeNode(&text, node)
	}
	if len(preview.Steps) > 0 {
		var steps table
		for i, step := range preview.Steps {
			if step.Irreversible {
				step.Summary += " (cannot be undone)"
			}
			steps.add(fmt.Sprintf("%d.", i+1), step.Phase, step.Summary)
		}
		fmt.Fprintf(&text, "\nSteps, in order:\n%s\n", indent(steps.String(), "  "))
	}
	for _, warning := range preview.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", warning)
	}
	for _, loss := range preview.Losses {
		fmt.Fprintf(&text, "Data may be lost: %s\n", loss)
	}
	if preview.Then != nil {
		fmt.Fprintf(&text, "\nThen, as another change:\n%s", describePlan(preview.Then))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func planHeadline(preview *wire.Preview) string {
	addsNodes := slices.ContainsFunc(preview.Nodes, func(node wire.NodePreview) bool { return node.Action == wire.ActionAdd })
	switch {
	case !preview.Changed && len(preview.Unchecked) > 0:
		return fmt.Sprintf("Cluster %s has nothing to change on the nodes that answer, at revision %d. Not checked: %s.",
			preview.Cluster, preview.Revision, wire.Abridge(strings.Join(preview.Unchecked, ", "), maxNamesLength))
	case !preview.Changed:
		return fmt.Sprintf("Cluster %s is unchanged, at revision %d.", preview.Cluster, preview.Revision)
	case preview.Revision == 0 && addsNodes:
		return fmt.Sprintf("Cluster %s would be created.", preview.Cluster)
	}
	return fmt.Sprintf("Cluster %s would change from revision %d.", preview.Cluster, preview.Revision)
}

func describeField(field cluster.FieldChange) string {
	return fmt.Sprintf("%s: %s -> %s", field.Path, cmp.Or(field.From, "unset"), cmp.Or(field.To, "unset"))
}

func describeNode(text *strings.Builder, node wire.NodePreview) {
	marks := map[string]string{
		wire.ActionAdd: "+", wire.ActionRemove: "-", wire.ActionUpdate: "~", wire.ActionRestart: "~", wire.ActionReload: "~",
	}
	fmt.Fprintf(text, "  %s %s (%s)\n", marks[node.Action], node.Name, node.Action)
	if node.Machine != "" {
		fmt.Fprintf(text, "      make %s\n", node.Machine)
	}
	if node.OldImage != "" {
		fmt.Fprintf(text, "      image %s -> %s\n", node.OldImage, node.Image)
	} else if node.Image != "" {
		fmt.Fprintf(text, "      image %s\n", node.Image)
	}
	for _, disk := range node.Disks {
		fmt.Fprintf(text, "      add disk %s\n", disk)
	}
	for _, volume := range node.KeptVolumes {
		fmt.Fprintf(text, "      keep volume %s\n", volume)
	}
	for _, volume := range node.DeletedVolumes {
		fmt.Fprintf(text, "      delete volume %s\n", volume)
	}
	describe := func(kind string, items []wire.ItemPreview) {
		for _, item := range items {
			drift := ""
			if item.Drifted {
				drift = " (it has drifted)"
			}
			fmt.Fprintf(text, "      %s %s %s%s\n", item.Action, kind, item.Name, drift)
			if item.Diff != "" {
				fmt.Fprintln(text, indent(item.Diff, "          "))
			}
		}
	}
	describe("file", node.Files)
	describe("service", node.Services)
	for _, script := range node.Scripts {
		remark := skipNote(script.Skipped)
		if remark == "" && !script.HasUndo && node.Action != wire.ActionAdd {
			remark = " (cannot be undone)"
		}
		fmt.Fprintf(text, "      %s: %s%s\n", script.Phase, script.Name, remark)
	}
}
