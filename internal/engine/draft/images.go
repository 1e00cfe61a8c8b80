package draft

import (
	"cmp"
	"context"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/document"
	"caravan/internal/engine/images"
	"caravan/internal/image"
	"caravan/internal/image/query"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// imageFinder says what references to images mean for one cluster.
type imageFinder struct {
	images  *images.Images
	project string
	// known holds the references that the cluster already uses. Each keeps the meaning that it had.
	known map[string]plan.Image
}

func (f imageFinder) find(ctx context.Context, reference string) (plan.Image, error) {
	if frozen, isKnown := f.known[reference]; isKnown || reference == image.System {
		return frozen, nil
	}
	found, err := f.images.Find(ctx, f.project, reference)
	switch {
	case err != nil:
		return plan.Image{}, err
	case found.Status != image.Active:
		return plan.Image{}, problem.New("image "+found.Label()+" is "+found.Status, "upload its data, or reactivate it")
	case found.Unusable != "":
		return plan.Image{}, problem.New("nodes cannot unpack image "+found.Label()+": "+found.Unusable, "use a tar file")
	}
	return freezeImage(found), nil
}

func freezeImage(found image.Image) plan.Image {
	frozen := plan.Image{
		ID: found.ID, Name: found.Label(), Programs: found.Programs,
		RootDevice: found.Properties["root_device_name"].Text(), Mappings: map[string]document.Value{},
	}
	if found.Bytes() > 0 {
		frozen.Digest = found.Digest
	}
	for _, property := range image.MappingProperties() {
		if value, present := found.Properties[property]; present {
			frozen.Mappings[property] = document.ValueOf(value.Tree())
		}
	}
	return frozen
}

// taggedImage returns the image of groups that name none.
func (r *resolver) taggedImage(ctx context.Context) (string, error) {
	if earlier, chosen := r.earlierTaggedImage(); chosen {
		return earlier, nil
	}
	found, err := r.newestTagged(ctx, r.imageTags()...)
	if err != nil || found.ID == "" {
		return image.System, err
	}
	named, err := r.finder.find(ctx, found.Label())
	if nameIsEnough := err == nil && named.ID == found.ID; nameIsEnough {
		return found.Label(), nil
	}
	return found.ID, nil
}

// imageTags lists the sets of tags that an image may have, the best first.
func (r *resolver) imageTags() [][]string {
	choices := [][]string{{r.to.Spec.PluginName, r.to.Spec.PluginVersion}}
	if len(r.software.ImageTags) > 0 {
		choices = append(choices, r.software.ImageTags)
	}
	return choices
}

func (r *resolver) newestTagged(ctx context.Context, choices ...[]string) (found image.Image, err error) {
	for _, tags := range choices {
		var conditions []query.Condition
		for _, tag := range tags {
			conditions = append(conditions, query.Is("tags[]", tag))
		}
		if found, err = r.finder.images.Newest(ctx, r.finder.project, conditions...); err != nil || found.ID != "" {
			break
		}
	}
	return found, err
}

// secondImage finds the image with the plugin's further tags, if that has a needed program which the first lacks.
func (r *resolver) secondImage(ctx context.Context, first plan.Image) *plan.Image {
	if first.Digest == "" || len(r.software.ImageTags) == 0 {
		return nil
	}
	tagged, err := r.newestTagged(ctx, r.software.ImageTags)
	r.failure = cmp.Or(r.failure, err)
	second := freezeImage(tagged)
	if slices.ContainsFunc(r.software.Needs, func(need plugin.Need) bool { return second.Has(need) && !first.Has(need) }) {
		return &second
	}
	return nil
}

// earlierTaggedImage keeps an earlier choice by tags, so that importing a newer image does not change an unchanged file.
func (r *resolver) earlierTaggedImage() (reference string, chosen bool) {
	before := &r.from.Spec
	if before.PluginVersion != r.to.Spec.PluginVersion || before.DefaultImage != "" {
		return "", false
	}
	for _, group := range r.from.Cluster.NodeGroups {
		if written := before.Group(group.Name); written == nil || written.Image == "" {
			return group.Image, true
		}
	}
	return "", false
}

// checkImage reports a reference that leads nowhere. A failure of the store is kept for the end.
func (r *resolver) checkImage(ctx context.Context, path, reference string) (plan.Image, bool) {
	found, err := r.finder.find(ctx, reference)
	if _, badInput := problem.From(err); !badInput {
		r.failure = cmp.Or(r.failure, err)
	}
	r.problems.AddAt(path, err)
	return found, err == nil
}

// freezeImages records what each group's image is, and checks the ones that are new to the cluster or to its version.
func (r *resolver) freezeImages(ctx context.Context) {
	newVersion := r.from.Spec.PluginVersion != r.to.Spec.PluginVersion
	checked := map[string]bool{}
	sought := map[string][]string{}
	for i, group := range r.to.Cluster.NodeGroups {
		path := cluster.GroupPath(i)
		found, ok := r.checkImage(ctx, path+".image", group.Image)
		_, inUse := r.from.Images[group.Image]
		if !inUse {
			found.Second = r.secondImage(ctx, found)
		}
		r.to.Images[group.Image] = found
		if !ok {
			continue
		}
		disks, _, problems := r.to.DisksOf(&group)
		for _, p := range problems {
			r.problems.Add(path+p.Path, p.Cause, p.Fix)
		}

		if (!inUse || newVersion) && !checked[group.Image] {
			r.checkRelease(path, found)
		}
		checked[group.Image] = true
		// What a boot volume holds is known only once a node has it.
		bootsFromVolume := slices.ContainsFunc(disks, func(m disk.Mapping) bool { return m.Boots && !m.FromImage })
		if bootsFromVolume {
			continue
		}
		needs := slices.DeleteFunc(plugin.NeedsOf(r.software.Needs, &group), func(need plugin.Need) bool {
			return slices.Contains(sought[group.Image], need.Program) || inUse && r.hadNeed(group.Image, need)
		})
		r.checkNeeds(ctx, path, found, needs)
		for _, need := range needs {
			sought[group.Image] = append(sought[group.Image], need.Program)
		}
	}
}

// hadNeed reports whether the cluster's nodes with an image have had to have a program before.
func (r *resolver) hadNeed(reference string, need plugin.Need) bool {
	return need.Process == "" || slices.ContainsFunc(r.from.Cluster.NodeGroups, func(group cluster.NodeGroup) bool {
		return group.Image == reference && group.Runs(need.Process)
	})
}
