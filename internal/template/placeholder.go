package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
)

var placeholder = regexp.MustCompile(`^\{([^{}\s]+)\}$`)

// filler fills the placeholders of one draft.
type filler struct {
	*Draft
	values   Values
	problems problem.List
	inert    map[string]bool
}

// inertWording words the warnings about the fields of Inert.
type inertWording struct {
	volumeSize, others string
	// mayGetProvider is set if another document can say where the nodes are.
	mayGetProvider bool
}

var (
	keptByTemplate = inertWording{
		volumeSize: "volume_size is kept, but has no effect: the field is spelled volumes_size",
		others:     "kept, but without meaning here: ",

		mayGetProvider: true,
	}
	ignoredByCluster = inertWording{
		volumeSize: "volume_size is ignored: the field is spelled volumes_size",
		others:     "ignored, being without meaning here: ",
	}
)

func (d *Draft) fill(values Values, wording inertWording) problem.List {
	f := filler{Draft: d, values: values, inert: map[string]bool{}}
	f.fillGroup("", &d.Group, &d.Inert)
	d.DefaultImage, _ = f.resolve(d.DefaultImage)
	for i := range d.NodeGroups {
		entry := &d.NodeGroups[i]
		f.fillGroup(cluster.GroupPath(i)+".", &entry.Group, &entry.Inert)
		entry.Template = placeholder.ReplaceAllString(entry.Template, "$1")
	}
	if f.inert["volume_size"] {
		d.Warnings = append(d.Warnings, wording.volumeSize)
		delete(f.inert, "volume_size")
	}
	for field := range cloudFields() {
		if d.Provider == cluster.CloudProvider || d.mayRunInCloud() && wording.mayGetProvider {
			delete(f.inert, field)
		}
	}
	if len(f.inert) > 0 {
		d.Warnings = append(d.Warnings, wording.others+strings.Join(slices.Sorted(maps.Keys(f.inert)), ", "))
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
	group.Flavor, name = f.resolve(group.Flavor)
	if name != "" && group.Flavor == "" {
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
