package document

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"caravan/internal/problem"
)

// Document is one YAML document, or one JSON value, of a file.
type Document struct {
	File string
	// HadCRLF is set when the file's line ends were converted.
	HadCRLF bool
	root    *yaml.Node
	lines   map[string]int
	// doubtful holds the paths of the fields that Decode could not fill.
	doubtful problem.Paths
}

// Field returns the text of a top-level field, and whether the field is there.
func (d *Document) Field(name string) (string, bool) {
	for _, entry := range entries(d.root) {
		if entry.key.Value == name {
			return entry.value.Value, true
		}
	}
	return "", false
}

// Names lists the top-level fields.
func (d *Document) Names() (names []string) {
	for _, entry := range entries(d.root) {
		names = append(names, entry.key.Value)
	}
	return names
}

// Children returns a top-level field as documents: a list's items, or else the one value.
func (d *Document) Children(name string) (children []*Document) {
	for _, entry := range entries(d.root) {
		if entry.key.Value != name || isNull(entry.value) {
			continue
		}
		items := []*yaml.Node{entry.value}
		if entry.value.Kind == yaml.SequenceNode {
			items = entry.value.Content
		}
		for _, item := range items {
			children = append(children, &Document{
				File:    d.File,
				HadCRLF: d.HadCRLF,
				root:    resolve(item),
				lines:   map[string]int{},
			})
		}
	}
	return children
}

// Locate gives problems with the decoded value their file and line.
// It drops those that merely follow from Decode's own.
func (d *Document) Locate(problems problem.List) problem.List {
	problems = slices.DeleteFunc(problems, func(p problem.Problem) bool { return d.doubtful.Overlaps(p.Path) })
	for i := range problems {
		if p := &problems[i]; p.File == "" {
			p.File = d.File
			p.Line = cmp.Or(p.Line, d.lineOf(p.Path))
		}
	}
	return problems
}

func (d *Document) lineOf(path string) int {
	for path != "" {
		if line, ok := d.lines[path]; ok {
			return line
		}
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return d.root.Line
}
