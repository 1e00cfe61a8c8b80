package inventory

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
)

type variables map[string]document.Value

func (v variables) copyTo(texts map[string]string) map[string]string {
	for name, value := range v {
		texts[name] = value.Text()
	}
	return texts
}

type yamlGroup struct {
	Hosts    map[string]variables `json:"hosts"`
	Vars     variables            `json:"vars"`
	Children map[string]yamlGroup `json:"children"`
}

// statement is a part of the file, which takes effect in the order of the lines since a later value wins.
type statement struct {
	line  int
	path  string
	apply func(line int)
}

func (r *reader) readYAML() {
	documents, err := document.Parse(r.file)
	_ = r.problems.Absorb(err)
	for _, doc := range documents {
		if _, dynamic := doc.Field("plugin"); dynamic {
			r.reject(0, "this configures an inventory plugin, and Caravan runs none", "save the output of `ansible-inventory -i FILE --list --yaml`, and import that")
			return
		}
		var top map[string]yamlGroup
		r.problems = append(r.problems, doc.Decode(&top)...)
		statements := r.statementsOf(top, "", "")
		for i, s := range statements {
			if located := doc.Locate(problem.List{{Path: s.path}}); len(located) > 0 {
				statements[i].line = located[0].Line
			}
		}
		slices.SortFunc(statements, func(a, b statement) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.path, b.path)) })
		for _, s := range statements {
			if !r.full() {
				s.apply(s.line)
			}
		}
	}
}

func (r *reader) statementsOf(groups map[string]yamlGroup, parent, prefix string) (statements []statement) {
	for name, body := range groups {
		statements = append(statements, statement{path: prefix + name, apply: func(line int) {
			if body.Vars.copyTo(r.group(name, line).vars); parent != "" {
				r.groups[name].parents[parent] = true
			}
		}})
		for pattern, vars := range body.Hosts {
			statements = append(statements, statement{path: prefix + name + ".hosts." + pattern, apply: func(line int) {
				r.addHosts(pattern, name, vars.copyTo(map[string]string{}), line)
			}})
		}
		statements = append(statements, r.statementsOf(body.Children, name, prefix+name+".children.")...)
	}
	return statements
}

// readVars reads the file of a group or a host in group_vars or host_vars, or the files of its directory there.
func (r *reader) readVars(beside fs.FS, dir, name string) map[string]string {
	vars := map[string]string{}
	if beside == nil || strings.Contains(name, "/") || strings.HasPrefix(name, ".") {
		return vars
	}
	for _, extension := range []string{"", ".yml", ".yaml", ".json"} {
		top := path.Join(dir, name+extension)
		if _, err := fs.Stat(beside, top); err != nil {
			continue
		}
		_ = fs.WalkDir(beside, top, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() && (file == top || document.HasExtension(file) || path.Ext(file) == "" && !strings.HasSuffix(file, "~")) {
				r.readVarsFile(beside, file, vars)
			}
			return nil
		})
		break
	}
	return vars
}

func (r *reader) readVarsFile(beside fs.FS, name string, into map[string]string) {
	file := document.File{Name: path.Join(path.Dir(r.file.Name), name)}
	source, err := beside.Open(name)
	if err == nil {
		defer source.Close()
		file.Content, err = io.ReadAll(io.LimitReader(source, document.MaxBytes+1))
	}
	if err != nil {
		_ = r.problems.Absorb(file.Problem(0, err.Error(), "make it readable"))
		return
	}
	if bytes.HasPrefix(file.Content, []byte("$ANSIBLE_VAULT")) {
		r.notes = append(r.notes, file.Name+" is encrypted, and was passed over")
		return
	}
	documents, err := document.Parse(file)
	_ = r.problems.Absorb(err)
	for _, doc := range documents {
		var vars variables
		r.problems = append(r.problems, doc.Decode(&vars)...)
		vars.copyTo(into)
	}
}
