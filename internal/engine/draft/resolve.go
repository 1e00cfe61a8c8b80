package draft

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/hook"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/secret"
)

// resolver validates a user's cluster and freezes what it refers to. It collects problems rather than stop at one.
type resolver struct {
	finder   imageFinder
	from     *plan.Revision
	to       plan.Revision
	software plugin.Guarded
	provider provider.Provider
	flavors  []cluster.Flavor
	// findFlavors is set if they are the provider's. It is called only for one that the cluster does not have yet.
	findFlavors func() ([]cluster.Flavor, error)

	// lacksLinks is set when not all that the cluster uses of others is known, so that the plugin cannot be asked.
	lacksLinks bool
	problems   problem.List
	// failure is the first error that is not the user's.
	failure error
}

// resolve runs validate_cluster and update_infra, and returns a revision that lacks only its nodes.
func (d *Drafter) resolve(
	ctx context.Context, project string, from *plan.Revision, spec cluster.Cluster,
	configMaps hook.Set, pins map[string]secret.Pin, linked *linker,
) (plan.Revision, plugin.Guarded, error) {
	flavors, err := d.store.Flavors(ctx)
	if err != nil {
		return plan.Revision{}, plugin.Guarded{}, fmt.Errorf("listing the flavors: %w", err)
	}
	r := &resolver{from: from, flavors: flavors, problems: spec.Validate()}
	r.problems.Merge(checkSecrets(&spec, pins))
	r.problems = append(r.problems, linked.problems...)
	r.lacksLinks = linked.waits || len(linked.problems) > 0
	r.finder = imageFinder{images: d.images, project: project, known: from.Images}
	r.to = plan.Revision{
		Number: from.Number + 1, Spec: spec.Clone(), Cluster: linked.fill(secret.Pinned(spec.Clone(), pins)), Links: linked.frozen,
		Images: map[string]plan.Image{}, Flavors: map[string]cluster.Flavor{},
	}
	r.to.Cluster.Provider = cmp.Or(spec.Provider, provider.Default)

	r.provider, err = d.providers.Get(r.to.Cluster.Provider)
	r.collect(err)
	r.consultProvider(ctx, project)
	r.checkReferences(ctx)
	r.checkFixedFields()
	r.software, err = d.plugins.Get(ctx, spec.PluginName)
	if err == nil {
		err = r.consultPlugin(ctx)
	}
	r.freezeAddons(ctx, configMaps)
	r.collect(err)
	return r.to, r.software, cmp.Or(r.failure, r.problems.Err(), linked.unknown())
}

// collect sorts an error into the user's problems or the failure.
func (r *resolver) collect(err error) {
	other := r.problems.Absorb(err)
	r.failure = cmp.Or(r.failure, other)
}

func (r *resolver) checkReferences(ctx context.Context) {
	target := &r.to.Cluster
	if target.DefaultImage != "" {
		r.checkImage(ctx, "default_image", target.DefaultImage)
	}
	for i, group := range target.NodeGroups {
		if group.Image != "" {
			r.checkImage(ctx, cluster.GroupPath(i)+".image", group.Image)
		}
		r.freezeFlavor(i)
	}
}

func (r *resolver) checkFixedFields() {
	check := func(field, before, after string) {
		if r.from.Number > 0 && before != after {
			r.problems.Add(field, "this cannot change on an existing cluster", "keep "+before+", or use another cluster name")
		}
	}
	check("plugin_name", r.from.Cluster.PluginName, r.to.Cluster.PluginName)
	check("provider", r.from.Cluster.Provider, r.to.Cluster.Provider)
}

func (r *resolver) consultPlugin(ctx context.Context) (err error) {
	target := &r.to.Cluster
	r.software.Normalize(&r.to.Spec)
	r.software.Normalize(target)
	r.problems.Merge(r.software.Check(target))
	if target.Backup != nil {
		_, err := r.software.Require(plugin.Backup)
		r.problems.AddAt("backup", err)
	}
	var earlier *cluster.Cluster
	if r.from.Number > 0 {
		earlier = &r.from.Cluster
	}
	r.problems.Merge(r.software.SettleAccount(earlier, target))
	if r.from.Number > 0 && r.from.Cluster.PluginName == target.PluginName {
		r.problems.Merge(r.software.CheckTransition(&r.from.Cluster, target))
	}
	call := r.to.Call(*target)
	if call.TaggedImage, err = r.taggedImage(ctx); err != nil {
		return err
	}
	if len(r.problems) > 0 || r.lacksLinks {
		return r.checkBrokenCluster(ctx, call)
	}

	if r.problems, err = r.software.Validate(ctx, call); err != nil {
		return err
	}
	if len(r.problems) > 0 {
		// The images are still checked, so that all problems are told at once.
		call.FillImages()
	} else if err := r.software.UpdateInfra(ctx, call); err != nil {
		return err
	}
	r.to.Cluster = call.Cluster
	for i := range r.to.Cluster.NodeGroups {
		r.freezeFlavor(i)
	}
	r.freezeImages(ctx)
	return nil
}

// checkBrokenCluster finds what further problems it can. The plugin is asked only if the groups are sound.
func (r *resolver) checkBrokenCluster(ctx context.Context, call *plugin.Call) error {
	essentials := []string{"plugin_version", "node_groups", "count", "node_processes", "flavor", "cloud", "provider_settings"}
	hasSoundGroups := !r.hasProblemWith(essentials...) && !r.hasMisnamedGroup()
	if hasSoundGroups && !r.lacksLinks {
		found, err := r.software.Validate(ctx, call)
		if err != nil {
			return err
		}
		r.problems.Merge(found)
	}
	call.FillImages()
	if !r.hasProblemWith("plugin_version", "provider", "default_image", "image") {
		r.freezeImages(ctx)
	}
	return nil
}

// hasProblemWith reports whether the path of some problem ends in one of the fields, or in an item of one.
func (r *resolver) hasProblemWith(fields ...string) bool {
	return slices.ContainsFunc(r.problems, func(p problem.Problem) bool {
		last := p.Path[strings.LastIndexByte(p.Path, '.')+1:]
		field, _, _ := strings.Cut(last, "[")
		return slices.Contains(fields, field)
	})
}

func (r *resolver) hasMisnamedGroup() bool {
	return slices.ContainsFunc(r.problems, func(p problem.Problem) bool { return strings.HasSuffix(p.Path, "].name") })
}

func (r *resolver) freezeFlavor(i int) {
	group := &r.to.Cluster.NodeGroups[i]
	if r.findFlavors == nil {
		group.Flavor = cmp.Or(group.Flavor, cluster.DefaultFlavor)
	}
	if frozen, ok := r.from.Flavors[group.Flavor]; ok {
		r.to.Flavors[group.Flavor] = frozen
		return
	}
	if r.findFlavors != nil {
		r.freezeProvidersFlavor(i)
		return
	}
	flavor, err := cluster.FindFlavor(r.flavors, group.Flavor)
	r.to.Flavors[group.Flavor] = flavor
	r.problems.AddAt(cluster.GroupPath(i)+".flavor", err)
}

func (r *resolver) freezeAddons(ctx context.Context, configMaps hook.Set) {
	findImage := func(path, reference string) (digest string, programs []string, ok bool) {
		found, ok := r.checkImage(ctx, path, reference)
		r.to.Images[reference] = found
		return found.Digest, found.Programs, ok
	}
	kinds := map[string]hook.Installer{}
	for _, kind := range r.software.Addons {
		kinds[kind.Name] = hook.Installer{Process: kind.Process, Script: kind.Script}
	}
	addons, problems := configMaps.FreezeAddons(&r.to.Cluster, r.from.Addons, kinds, findImage)
	r.to.Addons = addons
	r.problems = append(r.problems, problems...)
}
