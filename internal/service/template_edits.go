package service

import (
	"cmp"
	"context"

	"caravan/internal/document"
	"caravan/internal/engine/audit"
	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Save stores one template from its file. Without an id it must be new. With one it takes that one's place, maybe under another name.
func (t *Templates) Save(ctx context.Context, who Caller, kind, id string, file document.File) (*template.Template, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	documents, err := document.Parse(file)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, file.Problem(0, "it does not hold exactly one template", "")
	}
	draft := template.Read(documents[0], kind, template.Values{})
	name := draft.Name
	audit.Note(ctx, draft.Label(), name)
	var refusal error
	edits, err := t.library.Edit(ctx, func(current *template.Catalogue) ([]template.Edit, problem.List) {
		if draft.Name, refusal = nameToSave(current, who, draft, id, name); refusal != nil {
			return nil, nil
		}
		edits, problems := current.Plan(template.Owner{Project: who.Project}, []*template.Draft{draft}, t.library.Describer(ctx))
		if draft.Name != name {
			edits = current.Rename(edits[0], name)
		}
		return edits, problems
	})
	if err := cmp.Or(refusal, err); err != nil {
		return nil, err
	}
	return edits[0].After, nil
}

// nameToSave returns the name under which the catalogue knows the template, if the caller may give it the wanted one.
func nameToSave(current *template.Catalogue, who Caller, draft *template.Draft, id, wanted string) (string, error) {
	known := wanted
	if id != "" {
		before, err := current.Find(who.Project, draft.Kind, id)
		if err != nil {
			return "", notFound("%v", err)
		}
		if err := mayEdit(who, before, draft.IsProtected); err != nil {
			return "", err
		}
		known = before.Name
	}
	if (id == "" || known != wanted) && current.IsTaken(who.Project, draft.Kind, wanted) {
		return "", problem.Tagged(problem.ErrNameTaken, template.KindName(draft.Kind)+" "+wanted+" already exists", "choose another name")
	}
	return known, nil
}

func mayEdit(who Caller, stored *template.Template, staysProtected bool) error {
	switch {
	case stored.IsDefault:
		return template.ErrDefault(stored)
	case stored.Project != who.Project:
		return refuse(Forbidden, "%s belongs to project %s", stored.Label(), stored.Project)
	case stored.IsProtected && staysProtected:
		return problem.Tagged(problem.ErrProtected, stored.Label()+" is protected", "apply it with is_protected: false first")
	}
	return nil
}
