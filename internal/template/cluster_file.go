package template

import (
	"cmp"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
)

// Copies holds the templates that a cluster's file refers to, as they were when it first did, by kind and reference.
// With them, editing or deleting a template changes nothing for the cluster.
type Copies map[string]Definition

// Finder returns a template by kind and reference, with its own references inlined.
type Finder func(kind, reference string) (Definition, error)

// ClusterFile is a cluster's document: a definition that may build on a cluster template.
type ClusterFile struct {
	Definition
	Template string `json:"template,omitempty" alias:"cluster_template_id"`
}

// Expansion is the cluster that a file describes.
type Expansion struct {
	Cluster cluster.Cluster
	Copies  Copies
	// written holds the file's own groups.
	written []Entry
}

// Expand merges a file over its templates. It takes each from the kept copies, and only otherwise from find.
func (f ClusterFile) Expand(kept Copies, find Finder) (Expansion, problem.List) {
	x := Expansion{Copies: Copies{}, written: f.NodeGroups}
	copyOf := func(kind, reference string) (definition Definition, err error) {
		key := kind + "/" + reference
		definition = kept[key]
		if definition.Name == "" {
			definition, err = find(kind, reference)
		}
		x.Copies[key] = definition
		return definition, err
	}
	var problems problem.List
	f.checkTopology(&problems)
	var base Definition
	if f.Template != "" {
		var err error
		if base, err = copyOf(KindCluster, f.Template); err != nil {
			problems.AddAt("template", err)
			return x, problems
		}
	}
	f.PluginName = cmp.Or(f.PluginName, base.PluginName)
	f.PluginVersion = cmp.Or(f.PluginVersion, base.PluginVersion)
	f.checkRequired(&problems)
	own, found := f.inline(func(reference string) (*Template, error) {
		definition, err := copyOf(KindNodeGroup, reference)
		// A cluster keeps its groups through an upgrade, so only the plugin must match.
		definition.PluginVersion = f.PluginVersion
		return &Template{Definition: definition}, err
	})
	for i, entry := range f.NodeGroups {
		if entry.Count == nil && indexOf(base.NodeGroups, entry.Name) < 0 {
			found.Add(cluster.GroupPath(i)+".count", "this field is required", "add it")
		}
	}
	x.Cluster = own.over(base).cluster()
	return x, append(problems, found...)
}

// Relocate rewrites the paths of problems with the merged cluster's groups into those of the user's file.
func (x Expansion) Relocate(problems problem.List) problem.List {
	for i, p := range problems {
		problems[i].Path = x.writtenPath(p.Path)
	}
	return problems
}

func (x Expansion) writtenPath(path string) string {
	rest, isGroup := strings.CutPrefix(path, "node_groups[")
	number, rest, _ := strings.Cut(rest, "]")
	index, err := strconv.Atoi(number)
	if !isGroup || err != nil || index >= len(x.Cluster.NodeGroups) {
		return path
	}
	name := x.Cluster.NodeGroups[index].Name
	if index < len(x.written) && x.written[index].Name == name {
		return path
	}
	if written := indexOf(x.written, name); written >= 0 {
		return cluster.GroupPath(written) + rest
	}
	return "template.node_groups[" + name + "]" + rest
}

// ReadCluster decodes a cluster's document. The warnings are about fields that it has and a cluster does not keep.
func ReadCluster(doc *document.Document) (file ClusterFile, warnings []string, problems problem.List) {
	problems = doc.Decode(&file)
	problems = append(problems, file.dropIfTooLarge(doc)...)
	draft := Draft{Definition: file.Definition}
	wording := ignoredByCluster
	wording.mayGetProvider = file.Template != ""
	found := draft.fill(Values{}, wording)
	file.Definition = draft.Definition
	file.Kind = KindClusterFile
	if file.IsPublic {
		found.Add("is_public", "only a template can be public", "remove it, or add kind: ClusterTemplate")
	}
	return file, draft.Warnings, append(problems, doc.Locate(found)...)
}
