package draft

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"caravan/internal/control/build"
	"caravan/internal/document"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Digest stands for a value, which nobody without the store's key for digests can guess from it.
func Digest(key string, value any) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(document.ValueOf(value)))
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// sign gives a proposal its digests.
func (d *Drafter) sign(ctx context.Context, record store.Cluster, p *Proposal) error {
	key, err := d.store.DigestKey(ctx)
	if err != nil {
		return err
	}
	inputs, err := d.inputsOf(ctx, record, p)
	if err != nil {
		return err
	}
	if p.sequel != nil {
		for name, digest := range p.sequel.inputs {
			inputs[name] = []any{inputs[name], digest}
		}
	}
	p.inputs = map[string]string{}
	for name, content := range inputs {
		p.inputs[name] = Digest(key, content)
	}
	p.digest = Digest(key, p.inputs)
	return nil
}

func (d *Drafter) inputsOf(ctx context.Context, record store.Cluster, p *Proposal) (map[string]any, error) {
	const whichCluster, whatIsAsked = "the cluster's revision", "the request"
	request := p.request
	// An empty list is stored as none, and must have the same digest when the change begins.
	if len(request.Nodes) == 0 {
		request.Nodes = nil
	}
	if len(request.Parameters) == 0 {
		request.Parameters = nil
	}
	kind := wire.KindOf(request.Kind)
	switch {
	case kind.Deletes():
		// A delete overtakes other changes, and takes whatever nodes there are by then.
		return map[string]any{"the cluster": record.UID, whatIsAsked: request.Kind}, nil
	case p.Retry != nil:
		var sequel string
		if p.sequel != nil {
			sequel = p.sequel.digest
		}
		return map[string]any{
			"the rest of the request":     sequel,
			whatIsAsked:                   request.Kind,
			"the change that is stuck":    []any{record.Stuck, p.Retry.Reached},
			"the nodes that are removed":  p.Retry.Releases(),
			"the data that would be lost": p.Retry.Losses,
		}, nil
	}

	nodes, err := d.store.Nodes(ctx, record.UID)
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's nodes: %w", err)
	}
	// Trying a release again needs no new agreement, so one that fails does not make the sequel stale.
	agreed := *p.Plan
	agreed.Stale = nil
	for _, name := range p.Plan.Stale {
		if !nodes[name].Released {
			agreed.Stale = append(agreed.Stale, name)
		}
	}
	inputs := agreed.Inputs()
	inputs[whatIsAsked] = []any{request.Kind, request.Stage, request.Nodes, request.KeepFailed}
	// A cluster that is yet to be created has no UID that lasts.
	inputs[whichCluster] = []any{record.Project, record.Name}
	if record.Revision > 0 {
		inputs[whichCluster] = []any{record.UID, record.Revision}
	}
	if request.Operation != "" {
		inputs["the operation"] = []any{request.Operation, request.Parameters}
	}
	if request.Rotate != "" {
		inputs["the rotation"] = []any{request.Rotate, p.Plan.To.Generations}
	}
	if request.Roll != nil {
		inputs["the roll"] = request.Roll
	}
	if len(request.Command) > 0 {
		inputs["the command"] = request.Command
	}
	if !kind.AsksPlugin() {
		return inputs, nil
	}
	software, err := d.plugins.Get(ctx, p.Plan.To.Cluster.PluginName)
	inputs["the plugin"] = []any{software.Description, cmp.Or(software.Build(), build.Version())}
	return inputs, err
}
