// Package inventory reads Ansible's static inventories, in INI and in YAML.
package inventory

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"caravan/internal/document"
	"caravan/internal/host"
	"caravan/internal/problem"
)

const (
	maxGroups = 2000
	// maxSettings bounds the work: a variable counts once for each host of a range.
	maxSettings = 500_000
	everyone    = "all"
	ungrouped   = "ungrouped"
)

// Host is one machine, with the variables of its groups merged in as Ansible does.
type Host struct {
	Name string
	Line int
	// Groups leaves out all and ungrouped.
	Groups []string
	Vars   map[string]string
}

type group struct {
	line    int
	vars    map[string]string
	parents map[string]bool
	depth   int
}

type reader struct {
	file     document.File
	groups   map[string]*group
	hosts    []*Host
	byName   map[string]*Host
	settings int
	problems problem.List
	notes    []string
}

var yamlStart = regexp.MustCompile(`^(\s*([#;].*)?\n)*\s*(---|%YAML|\{|[^\s\[=]+:\s)`)

// Read returns the hosts in the order of the file, and notes on what it passed over. Beside is the file's directory,
// for its group_vars and host_vars; it may be nil.
func Read(file document.File, beside fs.FS) (hosts []Host, notes []string, err error) {
	text, err := file.Text()
	if err != nil {
		return nil, nil, err
	}
	r := &reader{file: file, groups: map[string]*group{}, byName: map[string]*Host{}}
	r.group(everyone, 0)
	r.group(ungrouped, 0)
	switch {
	case strings.HasPrefix(text, "#!"):
		r.reject(1, "this is a program, and Caravan runs none", "save the output of `ansible-inventory -i FILE --list --yaml`, and import that")
	case document.HasExtension(file.Name) || yamlStart.MatchString(text):
		r.readYAML()
	default:
		r.readINI(text)
	}
	if len(r.problems) == 0 && len(r.hosts) == 0 {
		r.reject(0, "the inventory has no hosts", "list some")
	}
	if len(r.problems) == 0 {
		hosts = r.merge(beside)
	}
	return hosts, r.notes, r.problems.Err()
}

func (r *reader) reject(line int, cause, fix string) {
	found := problem.Problem{File: r.file.Name, Line: line, Cause: cause, Fix: fix}
	if len(r.problems) == 0 || r.problems[len(r.problems)-1] != found {
		r.problems = append(r.problems, found)
	}
}

// full is true past a limit, after which nothing more is taken in.
func (r *reader) full() bool {
	if len(r.hosts) <= host.MaxHosts && len(r.groups)-len([]string{everyone, ungrouped}) <= maxGroups && r.settings <= maxSettings {
		return false
	}
	r.reject(0, fmt.Sprintf("the inventory has more than %d hosts, %d groups or %d values", host.MaxHosts, maxGroups, maxSettings), "split it")
	return true
}

func (r *reader) group(name string, line int) *group {
	if r.groups[name] == nil {
		r.groups[name] = &group{line: line, vars: map[string]string{}, parents: map[string]bool{}}
	}
	return r.groups[name]
}

func (r *reader) addHosts(pattern, groupName string, vars map[string]string, line int) {
	names, port, err := expand(pattern)
	if err != nil {
		r.reject(line, problem.Quote(pattern)+" "+err.Error(), "write NAME, NAME:PORT or a range such as db[01:10]")
	}
	for _, name := range names {
		if r.byName[name] == nil {
			r.byName[name] = &Host{Name: name, Line: line, Vars: map[string]string{}}
			if r.hosts = append(r.hosts, r.byName[name]); port != 0 {
				r.byName[name].Vars["ansible_port"] = strconv.Itoa(port)
			}
		}
		if r.settings += 1 + len(vars); r.full() {
			return
		}
		maps.Copy(r.byName[name].Vars, vars)
		r.byName[name].Groups = append(r.byName[name].Groups, groupName)
	}
}
