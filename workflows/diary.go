package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

// diary tells the Web UI what a change is doing. Its lines are current details, which add nothing to the history.
type diary struct{ lines []string }

// The details are limited to 20,000 bytes.
const (
	diaryLines     = 40
	diaryLineBytes = 400
)

func (d *diary) open(ctx workflow.Context, plugin string) {
	_ = workflow.UpsertTypedSearchAttributes(ctx, keyword(wire.AttributePlugin, plugin))
}

func (d *diary) record(ctx workflow.Context, phase wire.Phase, summary string, step func() error) error {
	line := fmt.Sprintf("**%s**: %s", phase, summary)
	d.add(ctx, "▶ "+line)
	err := step()
	d.lines = d.lines[:len(d.lines)-1]
	if err != nil {
		d.add(ctx, fmt.Sprintf("✗ %s: `%s`", line, strings.NewReplacer("`", "'", "\n", " ").Replace(Reason(err))))
	} else {
		d.add(ctx, "✓ "+line)
	}
	return err
}

func (d *diary) close(ctx workflow.Context, outcome wire.Outcome) {
	d.add(ctx, describe(outcome))
	_ = workflow.UpsertTypedSearchAttributes(ctx, keyword(wire.AttributeStatus, outcome.Status))
}

func (d *diary) add(ctx workflow.Context, line string) {
	d.lines = append(d.lines[max(0, len(d.lines)-diaryLines):], wire.Abridge(line, diaryLineBytes))
	workflow.SetCurrentDetails(ctx, "- "+strings.Join(d.lines, "\n- "))
}

func describe(outcome wire.Outcome) string {
	return fmt.Sprintf("Result: **%s**. The cluster is **%s** at revision %d.", strings.ReplaceAll(outcome.State, "_", " "), outcome.Status, outcome.Revision)
}
