package plantext

import (
	"fmt"
	"strings"

	"caravan/internal/template"
	"caravan/internal/wire"
)

// maxMarkdownBytes leaves room in a comment on GitHub, which holds 65,536 characters.
const maxMarkdownBytes = 60_000

// Markdown is the preview of an apply, for a pull request. All that a user has written stands in blocks of code.
func Markdown(items []wire.Applied) string {
	counts := map[string]int{}
	var sections []string
	for _, item := range items {
		counts[actionOf(item)]++
		sections = append(sections, sectionOf(item))
	}
	summary := fmt.Sprintf("**Plan: %d to create, %d to change, %d to delete, %d unchanged.**",
		counts[template.Created], counts[template.Updated], counts[template.Deleted], counts[template.Unchanged])
	room := maxMarkdownBytes
	leftOut := 0
	for i, section := range sections {
		if len(section) > room {
			sections[i] = ""
			leftOut++
		}
		room -= len(sections[i])
	}
	if leftOut > 0 {
		summary += fmt.Sprintf("\n\n**Not shown, for lack of room: %s.** Preview it as text to see all.", wire.Plural(leftOut, "document"))
	}
	return paragraphs(append([]string{summary}, sections...)...)
}

func actionOf(item wire.Applied) string {
	preview := item.Preview
	switch {
	case preview == nil:
		return item.Action
	case preview.Deletes:
		return template.Deleted
	case !preview.Changed:
		return template.Unchanged
	case preview.Revision == 0:
		return template.Created
	}
	return template.Updated
}

// sectionOf is empty for what stays as it is, and has nothing to warn of.
func sectionOf(item wire.Applied) string {
	preview := item.Preview
	if preview == nil {
		if !item.Changes() && len(item.Warnings) == 0 {
			return ""
		}
		return code(Result(item.Result, true), resultDiffIndent)
	}
	body := details(preview)
	for _, warning := range item.Warnings {
		body += "Warning: " + warning + "\n"
	}
	if !preview.Changed && len(preview.Unchecked) == 0 && body == "" {
		return ""
	}
	var danger string
	if len(preview.AllLosses()) > 0 {
		danger = "**Data may be lost.** Applying this takes `--allow-data-loss`."
	}
	// A preview exists only for names that are plain letters, digits and hyphens.
	return paragraphs("### "+Headline(preview), danger, Timing(preview), code(body, groupIndent, fileDiffIndent))
}

// code fences text with more backticks than it has in a row. A + or - after one of the indents moves to the margin,
// where it gives its line a colour.
func code(text string, indents ...string) string {
	text = strings.Trim(text, "\n")
	if text == "" {
		return ""
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	for _, indent := range indents {
		text = strings.NewReplacer("\n"+indent+"+", "\n+"+indent, "\n"+indent+"-", "\n-"+indent).Replace(text)
	}
	return fence + "diff\n" + text + "\n" + fence
}
