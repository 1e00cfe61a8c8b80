package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/hook"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
)

// resolver validates a user's cluster and freezes what it refers to. It collects problems rather than stop at one.
type resolver struct {
	*Engine
	project  string
	from     *plan.Revision
	to       plan.Revision
	hooks    plugin.Hooks
	provider provider.Provider

	flavors  []cluster.Flavor
	problems problem.List
	// failure is an error that is not the user's.
	failure error
}

// resolve runs validate_cluster and update_infra, and returns a revision that lacks only its nodes.
func (e *Engine) resolve(ctx context.Context, project string, from *plan.Revision, spec cluster.Cluster, book hook.Book) (_ plan.Revision, _ plugin.Hooks, err error) {
	r := &resolver{Engine: e, project: project, from: from, problems: spec.Validate(), to: plan.Revision{
		Number: from.Number + 1, Spec: spec.Clone(), Cluster: spec.Clone(), Images: map[string]plan.Image{}, Flavors: map[string]cluster.Flavor{},
	}}
	r.to.Cluster.Provider = cmp.Or(spec.Provider, provider.Default)

	if r.flavors, err = e.Store.Flavors(ctx); err != nil {
		return r.to, r.hooks, err
	}
	r.provider, err = e.provider(r.to.Cluster.Provider)
	_ = r.problems.Absorb(err)
	r.checkReferences(ctx)
	if r.hooks, err = e.Plugins.Get(ctx, spec.PluginName); err == nil {
		err = r.consultPlugin(ctx)
	}
	r.freezeAddons(ctx, book)
	return r.to, r.hooks, cmp.Or(r.failure, r.problems.Absorb(err), r.problems.Err())
}

func (r *resolver) checkReferences(ctx context.Context) {
	target := &r.to.Cluster
	if target.DefaultImage != "" {
		r.checkImage(ctx, "default_image", target.DefaultImage)
	}
	for i := range target.NodeGroups {
		if name := target.NodeGroups[i].Image; name != "" {
			r.checkImage(ctx, cluster.GroupPath(i)+".image", name)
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
	var err error
	if call.TaggedImage, err = r.taggedImage(ctx); err != nil {
		return err
	}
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
