package draft

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// checkNeeds looks for each program that the plugin needs, in the image and then on the nodes.
func (r *resolver) checkNeeds(ctx context.Context, path string, found plan.Image, needs []plugin.Need) {
	for _, need := range needs {
		onHost := need.FromHost || found.Digest == ""
		switch {
		case found.Has(need) || onHost && provider.MayHave(ctx, r.provider, need):
		case need.FromHost:
			r.problems.Add(path, need.Program+" is not installed on the nodes", need.Fix)
		case found.ID == "":
			r.problems.Add(path, fmt.Sprintf("%s is not installed on the nodes, and no image is named or has the tags %s",
				need.Program, strings.Join(r.tagChoices(), ", or ")), need.Fix)
		default:
			r.problems.Add(path, fmt.Sprintf("image %s has no program %s at its top or in bin/", found.Name, need.Program), need.Fix)
		}
	}
}

// checkRelease refuses an image whose software does not fit the cluster's version. One that does not say what it
// holds is let through, for the plugin's check on the node.
func (r *resolver) checkRelease(path string, used plan.Image) {
	releases := r.software.Releases
	if releases == nil {
		return
	}
	var release, holder string
	var err error
	switch {
	case slices.Contains(used.Programs, releases.Program):
		holder = "image " + used.Name
		release, err = r.finder.images.ReleaseIn(*releases, used.Digest)
	case used.ID == "" && r.provider.Traits().IsNoSandbox:
		holder = "this machine"
		release, err = releaseOnPath(*releases)
	}
	if err != nil || release == "" {
		return
	}
	if objection := releases.Objection(release, r.to.Spec.PluginVersion); objection != "" {
		r.problems.Add(path, holder+" "+objection, "use an image of a release that fits, or another plugin_version")
	}
}

func releaseOnPath(releases plugin.Releases) (string, error) {
	path, err := exec.LookPath(releases.Program)
	if err != nil {
		return "", err
	}
	program, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer program.Close()
	return releases.Find(program)
}

func (r *resolver) tagChoices() (choices []string) {
	for _, tags := range r.imageTags() {
		choices = append(choices, strings.Join(tags, " and "))
	}
	return choices
}

// checkEnabled refuses to create or scale a cluster whose plugin the project has disabled.
func (d *Drafter) checkEnabled(ctx context.Context, record store.Cluster, proposal *Proposal) error {
	request := proposal.request
	creates := record.Revision == 0 && request.Cluster != nil && !request.Trial
	if !creates && request.Kind != wire.KindScale {
		return nil
	}
	target := proposal.Plan.To.Cluster
	labels, err := d.store.PluginLabels(ctx, record.Project, target.PluginName)
	if labels[""].Disabled || labels[target.PluginVersion].Disabled {
		cause := "the project has disabled the plugin " + target.PluginName + " " + target.PluginVersion
		return problem.List{{Path: "plugin_name", Cause: cause, Fix: "an admin can enable it with `openstack dataprocessing plugin update`"}}
	}
	return err
}
