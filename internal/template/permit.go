package template

import (
	"fmt"
	"slices"

	"caravan/internal/problem"
)

// permit applies the rules of ownership.
func (e editor) permit(edit Edit) error {
	before, after := edit.Before, edit.After
	if before == nil && e.owner.Neighbour != "" {
		before = e.byName[identity{e.owner.Neighbour, after.Kind, after.Name}]
	}
	switch {
	case before == nil:
	case e.owner.Set != "" && !before.IsDefault:
		return problem.New(fmt.Sprintf("project %s has its own %s", before.Project, before.Label()),
			"rename one of them")
	case e.owner.Set != "" && IsBundled(e.owner.Set) != IsBundled(before.Set):
		return problem.New(before.Label()+" already comes from "+before.Set, "rename one of them")
	case e.owner.Set != "" || edit.Action == Unchanged:
	case before.IsDefault:
		return ErrDefault(before)
	case before.IsProtected && after.IsProtected:
		return problem.New(before.Label()+" is protected", "apply it with is_protected: false")
	}
	return nil
}

// checkUsers refuses to move a node group template to another set, plugin or version from under a cluster template
// that this edit leaves as it is. Those of other projects cannot stand in the way, so they get a warning.
func (e editor) checkUsers(edit Edit) (warnings []string, _ error) {
	before, after := edit.Before, edit.After
	if before == nil {
		return nil, nil
	}
	sameSet := before.Set == after.Set
	if sameSet && before.PluginName == after.PluginName && before.PluginVersion == after.PluginVersion {
		return nil, nil
	}
	for _, user := range e.usersOf(before.ID) {
		sameOwner := user.Project == before.Project && user.IsDefault == before.IsDefault
		editedToo := slices.ContainsFunc(e.drafts, func(d *Draft) bool { return d.Label() == user.Label() })
		switch {
		case user.Project != before.Project && sameSet:
			warnings = append(warnings, "a cluster template of another project uses it, and no longer fits it")
		case sameOwner && !editedToo:
			cause := fmt.Sprintf("%s uses %s as it is", user.Label(), before.Label())
			return warnings, problem.New(cause, "change both together, or use another name")
		}
	}
	return warnings, nil
}

// ErrDefault refuses an ordinary edit or delete of a default.
func ErrDefault(t *Template) error {
	return problem.Tagged(problem.ErrProtected, t.Label()+" is a default, which cannot be edited or deleted",
		"work on a copy: `caravan template copy "+t.Name+" NEW-NAME`")
}
