package template

import (
	"cmp"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// Result says what became of one template.
type Result struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Action string `json:"action,omitempty"`
	// Diff is given in a dry run.
	Diff     string   `json:"diff,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Changes reports whether anything is written.
func (r Result) Changes() bool {
	return r.Action == Created || r.Action == Updated || r.Action == Deleted
}

// SetReport says what became of one set: all of its templates' results, or why it was refused.
type SetReport struct {
	Set       string       `json:"set"`
	Refused   bool         `json:"refused"`
	Problems  problem.List `json:"problems,omitempty"`
	Templates []Result     `json:"templates,omitempty"`
}

// Results describes edits for a user.
func Results(edits []Edit, withDiffs bool) []Result {
	results := make([]Result, len(edits))
	for i, edit := range edits {
		subject := cmp.Or(edit.After, edit.Before)
		results[i] = Result{Kind: subject.Kind, Name: subject.Name, Action: edit.Action, Warnings: edit.Warnings}
		if edit.Before != nil && edit.Before.Set != subject.Set {
			results[i].Warnings = append(results[i].Warnings, "it came from "+edit.Before.Set+" until now")
		}
		if withDiffs && edit.Action != Unchanged {
			results[i].Diff = secret.Mask(document.Diff(asFile(edit.Before), asFile(edit.After)))
		}
	}
	return results
}

func asFile(t *Template) string {
	if t == nil {
		return ""
	}
	text, _ := document.YAML(t.Definition)
	return text
}
