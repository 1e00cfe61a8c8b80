package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/conformance"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const maxConfigFileBytes = 64 << 10

// Plugins describes the plugins, and calls those of their hooks that concern no cluster.
type Plugins struct {
	store    *store.Store
	registry *plugin.Registry
}

// List describes every plugin, also one that cannot be loaded.
func (p *Plugins) List(ctx context.Context) []wire.PluginSummary {
	var summaries []wire.PluginSummary
	for _, name := range p.registry.Names() {
		software, err := p.registry.Get(ctx, name)
		summary := wire.PluginSummary{Name: name, Title: software.Title, Versions: software.Versions, Processes: software.Processes}
		if err != nil {
			summary.Error = err.Error()
		} else {
			summary.Converts = software.Converts()
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// Show describes a plugin with its settings.
func (p *Plugins) Show(ctx context.Context, name string) (plugin.Description, error) {
	software, err := p.find(ctx, name)
	return software.Description, err
}

// Labels returns what the caller's project has set for a plugin.
func (p *Plugins) Labels(ctx context.Context, who Caller, name string) (wire.PluginLabels, error) {
	return p.store.PluginLabels(ctx, who.Project, name)
}

// SetLabels replaces that.
func (p *Plugins) SetLabels(ctx context.Context, who Caller, name string, labels wire.PluginLabels) error {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return err
	}
	software, err := p.find(ctx, name)
	if err != nil {
		return err
	}
	for version := range labels {
		if version != "" && !slices.Contains(software.Versions, version) {
			return problem.New("plugin "+name+" has no version "+problem.Quote(version), problem.Suggest(version, software.Versions))
		}
	}
	return p.store.SavePluginLabels(ctx, who.Project, name, labels)
}

// Check runs the conformance suite on a plugin.
func (p *Plugins) Check(ctx context.Context, who Caller, name string) ([]plugin.Check, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	software, err := p.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return conformance.Run(ctx, software), nil
}

func (p *Plugins) find(ctx context.Context, name string) (plugin.Guarded, error) {
	software, err := p.registry.Get(ctx, name)
	if _, unknown := problem.From(err); unknown {
		return software, store.NotFound("plugin", name, p.registry.Names())
	}
	return software, err
}

// Convert turns the software's own config file into a cluster. Nothing is stored.
func (p *Plugins) Convert(ctx context.Context, name string, request wire.ConvertRequest) (wire.Converted, error) {
	software, err := p.find(ctx, name)
	if err != nil {
		return wire.Converted{}, err
	}
	flavors, err := p.store.Flavors(ctx)
	if err != nil {
		return wire.Converted{}, fmt.Errorf("listing the flavors: %w", err)
	}
	converted, err := convert(ctx, software, request, flavors)
	problems, _ := problem.From(err)
	for i := range problems {
		problems[i].File = request.File.Name
	}
	return converted, err
}

func convert(ctx context.Context, software plugin.Guarded, request wire.ConvertRequest, flavors []cluster.Flavor) (wire.Converted, error) {
	text, err := configText(request.File)
	if err != nil {
		return wire.Converted{}, err
	}
	newest := software.Versions[len(software.Versions)-1]
	call := &plugin.Call{
		Cluster: cluster.Cluster{Name: request.Name, PluginName: software.Name, PluginVersion: cmp.Or(request.PluginVersion, newest)},
		File:    text,
		// With them the plugin can choose a size of node that fits the file's settings.
		Flavors: map[string]cluster.Flavor{},
	}
	for _, flavor := range flavors {
		call.Flavors[flavor.ID] = flavor
	}
	notes, err := software.Convert(ctx, call)
	if err != nil {
		return wire.Converted{}, err
	}
	converted := wire.Converted{Cluster: call.Cluster, Notes: notes}
	problems := call.Cluster.Validate()
	problems = append(problems, software.Check(&call.Cluster)...)
	return converted, problems.Err()
}

func configText(file document.File) (string, error) {
	if len(file.Content) > maxConfigFileBytes {
		return "", file.Problem(0, "the file is larger than 64 KiB", "check that it is a config file")
	}
	text, err := file.Text()
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(text) == "" {
		return "", file.Problem(0, "the file is empty", "check that it is the right one")
	}
	return text, nil
}
