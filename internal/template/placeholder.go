package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/ini.v1"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
)

// Values are what placeholders such as "{flavor_id}" are filled with.
type Values struct {
	// Set wins over every section.
	Set map[string]string
	// sections holds the config files' sections, merged.
	sections map[string]map[string]string
}

// maxConfigLines is low because the INI library compares each name with all before it.
const maxConfigLines = 5000

var configLine = regexp.MustCompile(`(?m)^[^\S\n]*[^\s#;]`)

// ReadConfig adds an INI file in Sahara's format. A later file wins over an earlier one.
func (v *Values) ReadConfig(file document.File) error {
	text, err := file.Text()
	if err != nil {
		return err
	}
	if len(configLine.FindAllStringIndex(text, maxConfigLines+1)) > maxConfigLines {
		return file.Problem(0, fmt.Sprintf("the file has more than %d sections and settings", maxConfigLines), "keep those that the templates use")
	}
	parsed, err := ini.LoadSources(ini.LoadOptions{IgnoreInlineComment: true, IgnoreContinuation: true}, []byte(text))
	if err != nil {
		cause, culprit, _ := strings.Cut(strings.TrimSpace(err.Error()), ": ")
		line := slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return culprit != "" && strings.TrimSpace(line) == culprit })
		return file.Problem(line+1, "not a valid INI file: "+cause, "write [section] or name = value on each line")
	}
	if v.sections == nil {
		v.sections = map[string]map[string]string{}
	}
	for _, section := range parsed.Sections() {
		if v.sections[section.Name()] == nil {
			v.sections[section.Name()] = map[string]string{}
		}
		maps.Copy(v.sections[section.Name()], section.KeysHash())
	}
	return nil
}

// Plugins is the config's list of the plugins to sync. Empty means all.
func (v Values) Plugins() []string {
	list, given := v.sections["database"]["plugins"]
	if !given {
		list = v.sections[ini.DefaultSection]["plugins"]
	}
	return splitList(list)
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// lookUp tries the sections from the most specific to the least.
func (v Values) lookUp(d *Definition, name string) string {
	if value, given := v.Set[name]; given {
		return value
	}
	release := d.PluginName + "_" + d.PluginVersion
	for _, section := range []string{d.Name, release + "_" + d.Name, release, d.PluginName, ini.DefaultSection} {
		if value, given := v.sections[section][name]; given {
			return value
		}
	}
	return ""
}

var placeholder = regexp.MustCompile(`^\{([^{}\s]+)\}$`)

// filler fills the placeholders of one draft.
type filler struct {
	*Draft
	values   Values
	problems problem.List
	inert    map[string]bool
}

func (d *Draft) fill(values Values) problem.List {
	f := filler{Draft: d, values: values, inert: map[string]bool{}}
	f.fillGroup("", &d.Group, &d.Inert)
	d.DefaultImage, _ = f.resolve(d.DefaultImage)
	for i := range d.NodeGroups {
		entry := &d.NodeGroups[i]
		f.fillGroup(cluster.GroupPath(i)+".", &entry.Group, &entry.Inert)
		entry.Template = placeholder.ReplaceAllString(entry.Template, "$1")
	}
	if f.inert["volume_size"] {
		d.Warnings = append(d.Warnings, "volume_size is kept, but has no effect: the field is spelled volumes_size")
		delete(f.inert, "volume_size")
	}
	if len(f.inert) > 0 {
		d.Warnings = append(d.Warnings, "kept, but without meaning here: "+strings.Join(slices.Sorted(maps.Keys(f.inert)), ", "))
	}
	return f.problems
}

// resolve returns a literal as it is. For a placeholder it returns the value, which may be empty, and the name.
func (f *filler) resolve(text string) (value, name string) {
	match := placeholder.FindStringSubmatch(text)
	if match == nil {
		return text, ""
	}
	return f.values.lookUp(&f.Definition, match[1]), match[1]
}

func (f *filler) fillGroup(prefix string, group *Group, inert *Inert) {
	var name string
	if group.Flavor, name = f.resolve(group.Flavor); name != "" && group.Flavor == "" {
		f.problems.Add(prefix+"flavor", "the placeholder {"+name+"} has no value",
			fmt.Sprintf("write a flavor in its place, or sync with --set %[1]s=VALUE or a config file that sets %[1]s", name))
	}
	if group.Flavor != "" {
		cluster.CheckFlavorName(&f.problems, prefix+"flavor", group.Flavor)
	}
	group.Image, _ = f.resolve(group.Image)
	fields := fieldsOf(inert)
	if len(fields) == 0 {
		return
	}
	for field, given := range fields {
		text, name := f.resolve(given.Text())
		truth, isBool := document.ParseBool(text)
		switch {
		case text == "":
			delete(fields, field)
			continue
		case name != "" && field == "security_groups":
			fields[field] = document.ValueOf(splitList(text))
		case name != "" && field == "auto_security_group" && isBool:
			fields[field] = document.ValueOf(truth)
		case name != "":
			fields[field] = document.ValueOf(text)
		}
		f.inert[field] = true
	}
	*inert = Inert{}
	_ = json.Unmarshal([]byte(document.ValueOf(fields)), inert)
}
