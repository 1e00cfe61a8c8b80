package plan

import (
	"cmp"
	"slices"
	"strings"

	"caravan/internal/hook"
	"caravan/internal/plugin"
	"caravan/internal/secret"
	"caravan/internal/wire"
)

// Inputs names each thing that the plan depends on, and gives its content. Two plans with the same inputs do the same,
// except that they may go in another order, as the leader moves, or put new nodes on other hosts.
func (p *Plan) Inputs() map[string]any {
	inputs := map[string]any{
		"the cluster's definition":            []any{p.To.Spec, p.To.Flavors},
		"the templates":                       p.To.Templates,
		"the addons":                          p.To.Addons,
		"the nodes that are added or removed": []any{p.Add, p.Remove, p.Stale},
		"the data that would be lost":         p.Losses,
	}
	for reference, used := range p.To.Images {
		inputs["image "+reference] = used
	}
	for name, pin := range p.To.SecretPins() {
		inputs[secret.Reference{Name: name}.Label()] = pin
	}
	for other, linked := range p.To.Links {
		inputs["the endpoints of cluster "+other] = linked.Endpoints
	}
	if p.RunsUsersScripts() {
		for name, configMap := range p.ConfigMaps {
			// One token may plan with a script, and another store it.
			configMap.ByMember = false
			inputs["ConfigMap "+name] = configMap
		}
	}

	for node, order := range p.Orders {
		inputs["the machine of "+node] = []any{order.Image, order.Settings, order.Summary}
	}
	if p.Seed != nil {
		inputs["the data that the cluster starts from"] = []any{p.Seed.Backup.ID, p.Seed.Backup.SHA256, p.Seed.Source, p.Seed.Parameters}
		inputs["the point in time"] = p.Seed.Until
	}
	var finalizing []string
	for _, stage := range p.Stages {
		if stage.Begins || stage.Finalizes {
			finalizing = append(finalizing, stage.Summary)
		}
	}
	inputs["what is done to the running software"] = finalizing

	if origin := cmp.Or(p.To.Origin, p.From.Origin); origin != nil {
		inputs["the old members"] = origin
	}
	if maintained := p.maintained(); len(maintained) > 0 {
		inputs["the nodes that are rolled"] = maintained
	}
	work := map[string]any{}
	for node, d := range p.deltas() {
		if !d.isNew && !d.isEmpty() {
			work[node] = []any{d.imageDigest, filePaths(d.write), d.remove, d.stop, serviceNames(d.start), d.reloaded()}
		}
		if report := p.Live.Nodes[node]; len(report.Drift()) > 0 {
			name := "the drift on " + node + " (" + wire.Abridge(strings.Join(report.Drift(), ", "), 200) + ")"
			inputs[name] = []any{report.Drift(), report.DriftedFiles}
		}
	}
	inputs["what changes on the nodes that stay"] = work
	return inputs
}

// RunsUsersScripts reports whether any pre- or post-process script would run.
func (p *Plan) RunsUsersScripts() bool {
	return slices.ContainsFunc(p.Stages, func(stage Stage) bool { return stage.Scripts != nil && stage.Scripts.Stage != hook.Addon })
}

func filePaths(files []plugin.File) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}
