package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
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
	doubtful []string
}

// Parse splits a file into its documents. Empty ones are left out, and a top-level list counts as its items.
func Parse(file File) ([]*Document, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	roots, err := parseText(file, text)
	if err != nil {
		return nil, err
	}
	var documents []*Document
	budget, hadCRLF := maxValues, bytes.Contains(file.Content, []byte("\r\n"))
	for _, root := range roots {
		if cause := measure(root, 0, &budget); cause != "" {
			return nil, file.Problem(root.Line, cause, "simplify or split the file")
		}
		items := []*yaml.Node{root}
		if root.Kind == yaml.SequenceNode {
			items = root.Content
		}
		for _, item := range items {
			if item = resolve(item); !isNull(item) {
				documents = append(documents, &Document{File: file.Name, HadCRLF: hadCRLF, root: item, lines: map[string]int{}})
			}
		}
	}
	return documents, nil
}

func parseText(file File, text string) ([]*yaml.Node, error) {
	start := strings.TrimSpace(text)
	looksLikeJSON := strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
	calledJSON := strings.HasSuffix(strings.ToLower(file.Name), ".json")
	if looksLikeJSON {
		if roots, err := parseJSON(file, text); err == nil || calledJSON {
			return roots, err
		}
	}
	roots, err := parseYAML(file, text)
	if err != nil && calledJSON {
		return parseJSON(file, text)
	}
	return roots, err
}

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

func parseYAML(file File, text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			line, cause := 0, err.Error()
			if match := yamlError.FindStringSubmatch(cause); match != nil {
				line, _ = strconv.Atoi(match[1])
				cause = match[2]
			}
			fix := "check the quotes, and indent with spaces"
			if before, _, found := strings.Cut(text, "\u00a0"); found {
				fix = fmt.Sprintf("replace the no-break space on line %d with a plain one", 1+strings.Count(before, "\n"))
			}
			return nil, file.Problem(max(line, 1), "not valid YAML: "+cause, fix)
		}
		roots = append(roots, node.Content...)
	}
}

// measure walks a tree with its aliases expanded, so that a small file cannot unfold into a huge one.
func measure(node *yaml.Node, depth int, budget *int) (cause string) {
	node = resolve(node)
	if *budget -= 1 + len(node.Value)/64; *budget < 0 {
		return fmt.Sprintf("the file holds more than %d values once its aliases are expanded", maxValues)
	}
	if depth > maxDepth {
		return fmt.Sprintf("values are nested more than %d deep", maxDepth)
	}
	for _, child := range node.Content {
		if cause := measure(child, depth+1, budget); cause != "" {
			return cause
		}
	}
	return ""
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
			children = append(children, &Document{File: d.File, HadCRLF: d.HadCRLF, root: resolve(item), lines: map[string]int{}})
		}
	}
	return children
}

// Locate gives problems with the decoded value their file and line. It drops those that merely follow from Decode's own.
func (d *Document) Locate(problems problem.List) problem.List {
	problems = slices.DeleteFunc(problems, func(p problem.Problem) bool {
		return slices.ContainsFunc(d.doubtful, func(path string) bool { return problem.Within(p.Path, path) || problem.Within(path, p.Path) })
	})
	for i := range problems {
		if p := &problems[i]; p.File == "" {
			p.File, p.Line = d.File, cmp.Or(p.Line, d.lineOf(p.Path))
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
