package template

import (
	"maps"
	"slices"
	"time"
)

// Rename returns an edit of an existing template that also gives it another name, and the edits of those that refer to it.
func (c *Catalogue) Rename(edit Edit, name string) []Edit {
	before := edit.Before
	renamed := *edit.After
	renamed.Name = name
	renamed.UpdatedAt = time.Now().UTC()
	edits := []Edit{{Action: Updated, Before: before, After: &renamed}}
	for _, user := range c.usersOf(before.ID) {
		// Another project's may have a template of that name too. It finds this one by its id.
		if user.Project != before.Project || user.Uses[name] != "" {
			continue
		}
		following := *user
		following.Uses = maps.Clone(user.Uses)
		delete(following.Uses, before.Name)
		following.Uses[name] = before.ID
		following.NodeGroups = slices.Clone(user.NodeGroups)
		for i, entry := range following.NodeGroups {
			if entry.Template == before.Name {
				following.NodeGroups[i].Template = name
			}
		}
		edits = append(edits, Edit{Action: Updated, Before: user, After: &following})
	}
	return edits
}

// IsTaken reports whether a project, or the defaults, have a template of a kind with a name.
func (c *Catalogue) IsTaken(project, kind, name string) bool {
	return c.byName[identity{project, kind, name}] != nil || c.byName[identity{"", kind, name}] != nil
}
