package template

import (
	"slices"

	"caravan/internal/problem"
)

// PlanDeletes works out the deletion of templates, after other edits. A node group template goes only with all that use it.
func (c *Catalogue) PlanDeletes(doomed []*Template, others []Edit) (edits []Edit, problems problem.List) {
	for _, t := range doomed {
		edits = append(edits, Edit{Action: Deleted, Before: t})
		if t.Kind != KindNodeGroup {
			continue
		}
		for _, user := range c.usersOf(t.ID) {
			if slices.Contains(doomed, user) || slices.ContainsFunc(others, func(edit Edit) bool { return edit.Before == user }) {
				continue
			}
			name := user.Label()
			if !user.VisibleTo(t.Project) && !t.IsDefault {
				name = "a cluster template of another project"
			} else if user.Project != t.Project && user.Project != "" {
				name += " of project " + user.Project
			}
			problems.Add("", t.Label()+" is used by "+name, "change or delete that first")
		}
	}
	return edits, problems
}
