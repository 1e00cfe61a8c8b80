package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/hook"
	"caravan/internal/image"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
)

// resolver validates a user's cluster and freezes what it refers to. It collects problems rather than stop at one.
type resolver struct {
	from     *plan.Revision
	to       plan.Revision
	hooks    plugin.Hooks
	provider provider.Provider
	images   []image.Image
	flavors  []cluster.Flavor
	problems problem.List
}

// resolve runs validate_cluster and update_infra, and returns a revision that lacks only its nodes.
func (e *Engine) resolve(ctx context.Context, project string, from *plan.Revision, spec cluster.Cluster, book hook.Book) (_ plan.Revision, _ plugin.Hooks, err error) {
	r := &resolver{from: from, problems: spec.Validate(), to: plan.Revision{
		Number: from.Number + 1, Spec: spec.Clone(), Cluster: spec.Clone(), Images: map[string]string{}, Flavors: map[string]cluster.Flavor{},
	}}
	r.to.Cluster.Provider = cmp.Or(spec.Provider, provider.Default)
	if r.images, err = e.Store.Images(ctx, project); err != nil {
		return r.to, r.hooks, err
	}
	if r.flavors, err = e.Store.Flavors(ctx); err != nil {
		return r.to, r.hooks, err
	}
	r.provider, err = e.provider(r.to.Cluster.Provider)
	_ = r.problems.Absorb(err)
	r.checkReferences()
	if r.hooks, err = e.Plugins.Get(ctx, spec.PluginName); err == nil {
		err = r.consultPlugin(ctx)
	}
	r.freezeAddons(book)
	return r.to, r.hooks, cmp.Or(r.problems.Absorb(err), r.problems.Err())
}

func (r *resolver) freezeAddons(book hook.Book) {
	var problems problem.List
	r.to.Addons, problems = book.FreezeAddons(&r.to.Cluster, r.from.Addons, r.images)
	r.problems = append(r.problems, problems...)
	for _, addon := range r.to.Addons {
		if addon.Image != "" {
			r.to.Images[addon.Image] = addon.ImageDigest
		}
	}
}

func (r *resolver) checkReferences() {
	target := &r.to.Cluster
	if target.DefaultImage != "" {
		r.findImage("default_image", target.DefaultImage)
	}
	for i := range target.NodeGroups {
		if name := target.NodeGroups[i].Image; name != "" {
			r.findImage(cluster.GroupPath(i)+".image", name)
		}
		r.freezeFlavor(i)
	}
	if before := &r.from.Cluster; r.from.Number > 0 {
		for _, field := range [][3]string{{"plugin_name", before.PluginName, target.PluginName}, {"provider", before.Provider, target.Provider}} {
			if field[1] != field[2] {
				r.problems.Add(field[0], "this cannot change on an existing cluster", "keep "+field[1]+", or use another cluster name")
			}
		}
	}
}

func (r *resolver) consultPlugin(ctx context.Context) error {
	target := &r.to.Cluster
	r.hooks.Normalize(&r.to.Spec)
	r.hooks.Normalize(target)
	r.problems.Merge(r.hooks.Check(target))
	if r.from.Number > 0 && r.from.Cluster.PluginName == target.PluginName {
		r.problems.Merge(r.hooks.CheckTransition(&r.from.Cluster, target))
	}
	call := r.to.Call(*target)
	call.TaggedImage = r.taggedImage()
	if len(r.problems) > 0 {
		return r.checkBrokenCluster(ctx, call)
	}
	found, err := r.hooks.Validate(ctx, call)
	r.problems = found
	if err == nil && len(found) > 0 {
		call.FillImages()
	} else if err == nil {
		err = r.hooks.UpdateInfra(ctx, call)
	}
	if err != nil {
		return err
	}
	r.to.Cluster = call.Cluster
	for i := range r.to.Cluster.NodeGroups {
		r.freezeFlavor(i)
	}
	r.freezeImages(ctx)
	return nil
}

// checkBrokenCluster finds what further problems it can. The plugin is asked only about the settings that are sound,
// and only if the groups are.
func (r *resolver) checkBrokenCluster(ctx context.Context, call *plugin.Call) error {
	troubled := func(parts ...string) bool {
		return slices.ContainsFunc(r.problems, func(p problem.Problem) bool {
			return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(p.Path+"$", part) })
		})
	}
	if !troubled("node_groups$", ".count", ".node_processes", ".flavor", "].name", "plugin_version") {
		found, err := r.hooks.Validate(ctx, call)
		if err != nil {
			return err
		}
		r.problems.Merge(found)
	}
	if call.FillImages(); !troubled("image$", "provider", "plugin_version") {
		r.freezeImages(ctx)
	}
	return nil
}

// taggedImage keeps an earlier choice by tags, so that importing a newer image does not change an unchanged file.
func (r *resolver) taggedImage() string {
	if before := &r.from.Spec; before.PluginVersion == r.to.Spec.PluginVersion && before.DefaultImage == "" {
		for _, group := range r.from.Cluster.NodeGroups {
			if written := before.Group(group.Name); written == nil || written.Image == "" {
				return group.Image
			}
		}
	}
	return image.Tagged(r.images, r.to.Spec.PluginName, r.to.Spec.PluginVersion)
}

func (r *resolver) findImage(path, name string) (image.Image, bool) {
	if name == image.System {
		return image.Image{}, true
	}
	found, err := image.Find(r.images, name)
	r.problems.AddAt(path, err)
	return found, err == nil
}

func (r *resolver) freezeImages(ctx context.Context) {
	for i, group := range r.to.Cluster.NodeGroups {
		if _, done := r.to.Images[group.Image]; done {
			continue
		}
		found, ok := r.findImage(cluster.GroupPath(i)+".image", group.Image)
		r.to.Images[group.Image] = found.Digest
		if _, inUse := r.from.Images[group.Image]; !ok || inUse {
			continue
		}
		for _, need := range r.hooks.Needs {
			onHost := need.FromHost || group.Image == image.System
			switch {
			case slices.Contains(found.Programs, need.Program) || onHost && r.provider.Has(ctx, need):
			case need.FromHost:
				r.problems.Add(cluster.GroupPath(i), need.Program+" is not installed on the nodes", need.Fix)
			case onHost:
				r.problems.Add(cluster.GroupPath(i), fmt.Sprintf("%s is not installed on the nodes, and no image is named or has the tags %s and %s",
					need.Program, r.to.Spec.PluginName, r.to.Spec.PluginVersion), need.Fix)
			default:
				r.problems.Add(cluster.GroupPath(i), fmt.Sprintf("image %s has no program %s at its top or in bin/", group.Image, need.Program), need.Fix)
			}
		}
	}
}

func (r *resolver) freezeFlavor(i int) {
	group := &r.to.Cluster.NodeGroups[i]
	group.Flavor = cmp.Or(group.Flavor, cluster.DefaultFlavor)
	if frozen, ok := r.from.Flavors[group.Flavor]; ok {
		r.to.Flavors[group.Flavor] = frozen
		return
	}
	flavor, err := cluster.FindFlavor(r.flavors, group.Flavor)
	r.to.Flavors[group.Flavor] = flavor
	r.problems.AddAt(cluster.GroupPath(i)+".flavor", err)
}
