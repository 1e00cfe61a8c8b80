package dashboard

import (
	"iter"
	"net/url"
	"strings"

	"caravan/internal/problem"
)

// field is one control of a form.
type field struct {
	Name, Label, Help string
	// Kind is an input's type, or select or textarea.
	Kind               string
	Value, Placeholder string
	Options            []option
	// Path is that of the problems which belong beside it. "*" takes those that no other field does.
	Path     string
	Problems problem.List
}

type option struct{ Value, Label string }

func options(values ...string) (all []option) {
	for _, value := range values {
		all = append(all, option{value, value})
	}
	return all
}

// section is some fields under a heading.
type section struct {
	Title, Help string
	Fields      []field
	// IsFolded hides them until they are asked for, or one has a problem.
	IsFolded bool
}

// form is a page of sections, as it is before anything has been typed.
type form struct {
	Title, Description string
	// Back is where one goes without sending it.
	Back     string
	Sections []section
	Notes    []string
	Problems problem.List
}

func (f *form) fields() iter.Seq2[*section, *field] {
	return func(yield func(*section, *field) bool) {
		for s := range f.Sections {
			for i := range f.Sections[s].Fields {
				if !yield(&f.Sections[s], &f.Sections[s].Fields[i]) {
					return
				}
			}
		}
	}
}

// fill puts in what has been typed. Browsers send line ends as CRLF.
func (f *form) fill(typed url.Values) {
	for _, control := range f.fields() {
		if typed.Has(control.Name) {
			control.Value = strings.ReplaceAll(typed.Get(control.Name), "\r\n", "\n")
		}
	}
}

func (f *form) values() map[string]string {
	values := map[string]string{}
	for _, control := range f.fields() {
		values[control.Name] = control.Value
	}
	return values
}

// place lists the problems at the top, and each also beside the field that it is about.
func (f *form) place(problems problem.List) {
	for _, p := range problems[:min(len(problems), rowsOnPage)] {
		// The file's name is made up, and its lines mean something only where they were typed.
		p.File = ""
		within, control := f.fieldFor(p.Path)
		if control == nil || control.Path != "*" {
			p.Line = 0
		}
		f.Problems = append(f.Problems, p)
		if control != nil {
			within.IsFolded = false
			control.Problems = append(control.Problems, p)
		}
	}
}

func (f *form) fieldFor(path string) (within *section, best *field) {
	for s, control := range f.fields() {
		if control.Path != "" && (path == control.Path || strings.HasPrefix(path, control.Path+"[")) {
			return s, control
		}
		if control.Path == "*" {
			within, best = s, control
		}
	}
	return within, best
}
