package plan

import (
	"cmp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/provider"
	"caravan/internal/secret"
	"caravan/internal/wire"
)

const releaseWithAll = "release, with all data, "

// Preview describes the plan for a user, with secrets masked.
func (p *Plan) Preview() *wire.Preview {
	preview := &wire.Preview{
		Cluster:   p.To.Cluster.Name,
		Revision:  p.From.Number,
		Changed:   p.Changes(),
		Fields:    p.Fields(),
		Warnings:  p.Warnings,
		Losses:    p.Losses,
		Unchecked: without(p.Live.Unchecked(), p.Remove...),
		NoReturn:  p.NoReturn,
		Confirm:   p.Confirm,
	}
	deltas := p.deltas()
	addresses := p.addressLabels()
	given := secret.MaskGiven(&p.From.Cluster, &p.To.Cluster)
	presentable := func(diff string) string { return addresses.Replace(secret.Mask(given.Replace(diff))) }
	scripts := p.scriptPreviews()
	for _, node := range p.To.Cluster.NodeNames() {
		if d := deltas[node]; !d.isEmpty() || len(scripts[node]) > 0 {
			changes := p.previewNode(node, d, presentable)
			changes.Scripts = scripts[node]
			preview.Nodes = append(preview.Nodes, changes)
		}
	}
	for i, node := range slices.Concat(p.Stale, p.Remove) {
		preview.Nodes = append(preview.Nodes, wire.NodePreview{Name: node, Action: wire.ActionRemove, Stale: i < len(p.Stale)})
	}
	preview.Steps = releaseStep(wire.PhaseSweep, p.Stale)
	if len(p.Add) > 0 {
		preview.Steps = append(preview.Steps, wire.StepPreview{Phase: wire.PhaseSpawn, Summary: p.Acquisition()})
	}
	preview.Steps = slices.Concat(preview.Steps, stageSteps(p.Stages), releaseStep(wire.PhaseRelease, p.Remove))
	return preview
}

func releaseStep(phase wire.Phase, nodes []string) []wire.StepPreview {
	if len(nodes) == 0 {
		return nil
	}
	return []wire.StepPreview{{Phase: phase, Summary: releaseWithAll + Describe(nodes), Irreversible: true}}
}

// ShowKeptVolumes brings the release steps of a preview into line with the volumes that its nodes keep.
func ShowKeptVolumes(preview *wire.Preview) {
	var steps []wire.StepPreview
	for _, step := range preview.Steps {
		released, isRelease := strings.CutPrefix(step.Summary, releaseWithAll)
		if !isRelease {
			steps = append(steps, step)
			continue
		}
		if keeping := keepingIn(preview, step.Phase); len(keeping) > 0 {
			steps = append(steps, wire.StepPreview{Phase: step.Phase, Summary: "stop what still runs on " + Describe(keeping)})
			step.Summary = "release, with all data but the kept volumes, " + released
		}
		steps = append(steps, step)
	}
	preview.Steps = steps
}

func keepingIn(preview *wire.Preview, phase wire.Phase) (names []string) {
	for _, node := range preview.Nodes {
		if len(node.KeptVolumes) > 0 && node.Stale == (phase == wire.PhaseSweep) {
			names = append(names, node.Name)
		}
	}
	return names
}

func stageSteps(stages []Stage) (steps []wire.StepPreview) {
	for _, stage := range stages {
		onlyLooks := stage.Scripts == nil && stage.Switches == "" && len(stage.Work) > 0 && !slices.ContainsFunc(stage.Work, Work.mutates)
		steps = append(steps, wire.StepPreview{Phase: stage.Phase, Summary: stage.Summary, Irreversible: stage.Irreversible && !onlyLooks})
	}
	return steps
}

// Acquisition sums up the making of the new nodes.
func (p *Plan) Acquisition() string {
	var hosts []string
	for node := range p.To.Cluster.Nodes() {
		if p.To.Cluster.Provider != provider.Default && node.Host != "" && slices.Contains(p.Add, node.Name) {
			hosts = append(hosts, node.Host)
		}
	}
	if len(hosts) == 0 {
		return "acquire " + Describe(p.Add)
	}
	return "acquire " + Describe(p.Add) + " on " + wire.Abridge(strings.Join(hosts, ", "), 1000)
}

// Fields lists what the plan changes in the user's definition of the cluster, with secrets masked.
func (p *Plan) Fields() []cluster.FieldChange {
	if p.Creates() {
		return nil
	}
	changes := cluster.Diff(&p.From.Spec, &p.To.Spec)
	for i := range changes {
		inSecretPlace := secret.IsSensitive(changes[i].Path) || strings.Contains(changes[i].Path, "extra.")
		for _, value := range []*document.Value{&changes[i].From, &changes[i].To} {
			if *value != "" && !secret.IsReference(value.Text()) && (inSecretPlace || secret.IsSensitive(string(*value))) {
				*value = document.ValueOf(secret.Masked)
			}
		}
	}
	return slices.Concat(changes, p.secretChanges(), p.linkChanges(), p.rotationChanges())
}

func (p *Plan) addressLabels() *strings.Replacer {
	var pairs []string
	for i, node := range p.Add {
		pairs = append(pairs, provisionalAddress(i), "<"+node+">")
	}
	return strings.NewReplacer(pairs...)
}

func (p *Plan) previewNode(node string, d delta, presentable func(diff string) string) wire.NodePreview {
	preview := wire.NodePreview{Name: node, Action: wire.ActionUpdate, Image: d.imageName}
	if d.isNew {
		preview.Action = wire.ActionAdd
		preview.Machine = p.Orders[node].Summary
		for _, device := range d.devices {
			preview.Disks = append(preview.Disks, device.String())
		}
	}
	preview.Disks = append(preview.Disks, d.disks...)
	if earlier, existed := p.From.Cluster.Node(node); existed {
		preview.Address = earlier.IP
		if d.imageName != "" {
			preview.OldImage = cmp.Or(p.From.Images[earlier.Group.Image].Name, earlier.Group.Image)
		}
	}
	from, live := p.From.Layout.Nodes[node], p.Live.Nodes[node]
	for _, file := range d.write {
		earlier, existed := from.File(file.Path)
		item := wire.ItemPreview{Name: file.Path, Action: wire.ActionAdd}
		if existed {
			item.Action = wire.ActionUpdate
		}
		found, drifted := live.DriftedFiles[file.Path]
		item.Drifted = drifted
		if found != nil {
			earlier.Content = *found
		}
		// The whole of a plugin's own program would bury the settings.
		if existed || !file.IsExecutable() {
			item.Diff = presentable(document.Diff(earlier.Content, file.Content))
		}
		preview.Files = append(preview.Files, item)
	}
	for _, path := range d.remove {
		preview.Files = append(preview.Files, wire.ItemPreview{Name: path, Action: wire.ActionRemove})
	}
	started := serviceNames(d.start)
	for _, name := range append(without(d.stop, started...), started...) {
		item := wire.ItemPreview{Name: name, Action: wire.ActionRestart, Drifted: slices.Contains(live.DriftedServices, name)}
		if !slices.Contains(started, name) {
			item.Action = wire.ActionRemove
		} else if !slices.Contains(d.stop, name) {
			item.Action = wire.ActionAdd
		}
		preview.Services = append(preview.Services, item)
	}
	for _, name := range d.reloaded() {
		preview.Services = append(preview.Services, wire.ItemPreview{Name: name, Action: wire.ActionReload})
	}
	return preview
}
