// Package external runs plugins that are programs:
// one JSON request on standard input, one JSON response on standard output.
package external

import (
	"context"
	"errors"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// Protocol is the version of Request and Response. Fields may be added to a request without raising it.
const Protocol = 1

// Request is what a plugin reads.
type Request struct {
	Protocol int    `json:"protocol"`
	Hook     string `json:"hook"`
	plugin.Call
}

// Response is what a plugin writes. Each hook has its own field, and any may be left out.
type Response struct {
	// Description and Hooks answer describe. Hooks lists the ones that the plugin has beside configure_cluster.
	Description *plugin.Description `json:"description,omitempty"`
	Hooks       []string            `json:"hooks,omitempty"`
	// Cluster replaces the request's, within the field rules.
	Cluster  *cluster.Cluster         `json:"cluster,omitempty"`
	Problems problem.List             `json:"problems,omitempty"`
	Notes    []plugin.Note            `json:"notes,omitempty"`
	Layout   plugin.Layout            `json:"layout,omitzero"`
	Waves    [][]string               `json:"waves,omitempty"`
	Facts    plugin.Facts             `json:"facts,omitzero"`
	Steps    []plugin.Step            `json:"steps,omitempty"`
	Around   map[string]plugin.Around `json:"around,omitempty"`
	// Error fails the hook.
	Error string `json:"error,omitempty"`
}

// adapter makes a program a plugin.Plugin with every optional hook; Implements says which are real.
type adapter struct {
	program     program
	description plugin.Description
	hooks       []string
	digest      string
}

func (a *adapter) Digest() string { return a.digest }

func (a *adapter) Describe() plugin.Description { return a.description }

func (a *adapter) Implements(hook string) bool {
	return hook == plugin.HookConfigure || slices.Contains(a.hooks, hook)
}

func (a *adapter) call(ctx context.Context, hook string, call *plugin.Call) (Response, error) {
	if !a.Implements(hook) {
		return Response{}, nil
	}
	response, err := a.program.ask(ctx, Request{Protocol: Protocol, Hook: hook, Call: *call})
	if err != nil {
		return Response{}, err
	}
	if response.Cluster != nil {
		call.Cluster = *response.Cluster
	}
	if response.Error != "" {
		return response, errors.New(response.Error)
	}
	if hook == plugin.HookValidate {
		return response, nil
	}
	return response, response.Problems.Err()
}

func (a *adapter) Convert(ctx context.Context, call *plugin.Call) ([]plugin.Note, error) {
	response, err := a.call(ctx, plugin.HookConvert, call)
	return response.Notes, err
}

func (a *adapter) ValidateCluster(ctx context.Context, call *plugin.Call) (problem.List, error) {
	response, err := a.call(ctx, plugin.HookValidate, call)
	return response.Problems, err
}

func (a *adapter) UpdateInfra(ctx context.Context, call *plugin.Call) error {
	_, err := a.call(ctx, plugin.HookInfra, call)
	return err
}

func (a *adapter) ConfigureCluster(ctx context.Context, call *plugin.Call) (plugin.Layout, error) {
	response, err := a.call(ctx, plugin.HookConfigure, call)
	return response.Layout, err
}

func (a *adapter) StartCluster(ctx context.Context, call *plugin.Call) ([][]string, error) {
	response, err := a.call(ctx, plugin.HookStart, call)
	return response.Waves, err
}

func (a *adapter) Observe(ctx context.Context, call *plugin.Call) (plugin.Facts, error) {
	response, err := a.call(ctx, plugin.HookObserve, call)
	return response.Facts, err
}

func (a *adapter) Join(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	response, err := a.call(ctx, plugin.HookJoin, call)
	return response.Steps, err
}

func (a *adapter) Leave(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	response, err := a.call(ctx, plugin.HookLeave, call)
	return response.Steps, err
}

func (a *adapter) Finalize(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	response, err := a.call(ctx, plugin.HookFinalize, call)
	return response.Steps, err
}

func (a *adapter) Operate(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	response, err := a.call(ctx, plugin.HookOperate, call)
	return response.Steps, err
}

func (a *adapter) Begin(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	response, err := a.call(ctx, plugin.HookBegin, call)
	return response.Steps, err
}

func (a *adapter) AroundStop(ctx context.Context, call *plugin.Call) (map[string]plugin.Around, error) {
	response, err := a.call(ctx, plugin.HookAroundStop, call)
	return response.Around, err
}
