package template

import (
	"maps"
	"slices"
	"strings"

	"caravan/internal/document"
)

// Current returns each of the templates as it is now, by its label. One that is gone is empty.
func (c Copies) Current(find Finder) map[string]Definition {
	current := map[string]Definition{}
	for key, kept := range c {
		kind, reference, _ := strings.Cut(key, "/")
		current[kept.Label()], _ = find(kind, reference)
	}
	return current
}

// Lagging labels the templates that have changed since the copies were made. One that is gone has nothing to catch up with.
func (c Copies) Lagging(find Finder) (labels []string) {
	current := c.Current(find)
	for _, key := range slices.Sorted(maps.Keys(c)) {
		kept := c[key]
		now := current[kept.Label()]
		if now.Name != "" && now.substance() != kept.substance() {
			labels = append(labels, kept.Label())
		}
	}
	return labels
}

// substance leaves out what no cluster gets from a template.
func (d Definition) substance() document.Value {
	d.IsPublic, d.IsProtected = false, false
	return document.ValueOf(d)
}

// LagNotice tells of one of the labels that Lagging returns.
func LagNotice(label string) string {
	return label + " has changed since the cluster took it; apply the cluster's file with --refresh-templates to follow it"
}

// ClusterTemplate returns the reference by which a cluster was made from one, if it was.
func (c Copies) ClusterTemplate() string {
	for key := range c {
		if reference, isOne := strings.CutPrefix(key, KindCluster+"/"); isOne {
			return reference
		}
	}
	return ""
}
