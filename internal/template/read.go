package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

// Draft is a template that has been read from a document, with all that is wrong with it so far.
type Draft struct {
	Definition
	Problems problem.List
	Warnings []string
	document *document.Document
}

// KindOf tells a document's kind, by its kind field or else by its other fields. Without a sign that it is a template,
// a document with node groups has the fallback kind.
func KindOf(doc *document.Document, fallback string) string {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, present := doc.Field(name)
			return present
		})
	}
	kind, _ := doc.Field("kind")
	switch {
	case kind != "":
		return kind
	case has("template", "cluster_template_id"):
		return KindClusterFile
	case has("node_processes", "flavor_id", "flavor") && !has("node_groups"):
		return KindNodeGroup
	case has("hadoop_version"):
		return KindCluster
	}
	return fallback
}

// maxGroups is as many as a cluster may have.
const maxGroups = 100

var namePattern = pattern.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$`)

// CheckName reports a name that a template cannot have.
func CheckName(problems *problem.List, path, name string) {
	if !namePattern.MatchString(name) {
		problems.Add(path, problem.Quote(name)+" is not a usable name",
			"use up to 80 letters, digits, dots, hyphens and underscores")
	}
}

// Read decodes a template of a kind, and fills in its placeholders.
func Read(doc *document.Document, kind string, values Values) *Draft {
	d := &Draft{document: doc}
	d.Problems = doc.Decode(&d.Definition)
	d.Kind = kind
	d.Problems = append(d.Problems, d.dropIfTooLarge(doc)...)
	found := d.fill(values, keptByTemplate)
	d.checkShape(&found)
	d.Report(found)
	return d
}

// Report adds problems with the draft's fields, and gives them their place in its file.
func (d *Draft) Report(problems problem.List) {
	if d.document != nil {
		problems = d.document.Locate(problems)
	}
	d.Problems = append(d.Problems, problems...)
}

// File is the name of the draft's file.
func (d *Draft) File() string {
	if d.document == nil {
		return ""
	}
	return d.document.File
}

// dropIfTooLarge leaves only the names of a definition that is past a limit, so that no later check is slow.
func (d *Definition) dropIfTooLarge(doc *document.Document) problem.List {
	const maxEncoded = 256 << 10
	var problems problem.List
	if len(d.NodeGroups) > maxGroups {
		problems.Add("", fmt.Sprintf("there are %d node groups", len(d.NodeGroups)),
			fmt.Sprintf("list 1 to %d", maxGroups))
	} else if size := len(document.ValueOf(d)); size > maxEncoded {
		kibRoundedUp := (size + 1023) >> 10
		cause := fmt.Sprintf("it takes %d KiB as JSON, over the limit of %d KiB", kibRoundedUp, maxEncoded>>10)
		problems.Add("", cause, "move large data into an image")
	}
	if len(problems) > 0 {
		*d = Definition{
			Kind:          d.Kind,
			Name:          d.Name,
			PluginName:    d.PluginName,
			PluginVersion: d.PluginVersion,
			Topology:      Topology{Provider: d.Provider},
		}
	}
	return doc.Reject(problems)
}

func (d *Draft) checkShape(found *problem.List) {
	CheckName(found, "name", d.Name)
	d.checkRequired(found)
	switch d.Kind {
	case KindNodeGroup:
		misplaced(found, d.Topology, "a cluster template")
	case KindCluster:
		d.checkTopology(found)
	default:
		found.Add("kind", "a template cannot be of kind "+problem.Quote(d.Kind),
			problem.Suggest(d.Kind, []string{KindNodeGroup, KindCluster}))
	}
}

func (d *Definition) checkRequired(found *problem.List) {
	if d.PluginName == "" {
		found.Add("plugin_name", "this field is required", "add it")
	}
	if d.PluginVersion == "" {
		found.Add("plugin_version", "this field is required", "add it")
	}
}

func (d *Definition) checkTopology(found *problem.List) {
	groupFields := d.Group
	groupFields.Extra = nil
	groupFields.ProviderSettings = nil
	misplaced(found, groupFields, "a node group")
	d.Backup.Check(found)
	d.Certificates.Check(found)
	d.Links.Check(found)
	d.Policy.Check(found)
	for i, entry := range d.NodeGroups {
		if slices.ContainsFunc(d.NodeGroups[:i], func(other Entry) bool { return other.Name == entry.Name }) {
			found.Add(cluster.GroupPath(i)+".name",
				"another group is already called "+problem.Quote(entry.Name), "rename one of them")
		}
		if entry.Count == nil && d.Kind == KindCluster {
			found.Add(cluster.GroupPath(i)+".count", "this field is required", "add it")
		} else if entry.Count != nil {
			cluster.CheckCount(found, cluster.GroupPath(i)+".count", *entry.Count)
		}
	}
}

func misplaced(found *problem.List, fields any, owner string) {
	for _, name := range slices.Sorted(maps.Keys(fieldsOf(fields))) {
		found.Add(name, "this field belongs to "+owner, "move or remove it")
	}
}

// fieldsOf returns the fields of a struct that are set, by their names in a file.
func fieldsOf(structure any) (fields map[string]document.Value) {
	_ = json.Unmarshal([]byte(document.ValueOf(structure)), &fields)
	return fields
}
