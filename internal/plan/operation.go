package plan

import (
	"context"
	"errors"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// BuildOperation makes the plan of one of the plugin's operations, which leaves the revision as it is.
func (p *Plan) BuildOperation(ctx context.Context, software plugin.Guarded, operation plugin.Operation, parameters plugin.Settings) error {
	p.To = p.From
	// Drift is left for an apply to repair.
	p.Settles = true
	b := p.newBuilder(software)
	call := b.stepsCall(p.From.Cluster)
	call.Operation = operation.Name
	call.Parameters = parameters
	call.Healthy = b.healthyOf(b.members)
	steps, err := software.Operate(ctx, call)
	if err != nil {
		return err
	}
	for _, together := range byStage(steps) {
		if err := b.allowPauses(together); err != nil {
			return err
		}
		b.add(b.stageOf(Stage{Phase: wire.PhaseOperate}, together))
	}
	if operation.Destroys != "" && len(steps) > 0 {
		p.Confirm = "destroy " + operation.Destroys
	}
	return nil
}

// allowPauses treats a voter that does not serve for a while as one that restarts.
func (b *builder) allowPauses(together []plugin.Step) error {
	var paused []string
	for _, step := range together {
		if step.Pauses && b.state(step.Node).Voter && !slices.Contains(paused, step.Node) {
			paused = append(paused, step.Node)
		}
	}
	switch len(paused) {
	case 0:
		return nil
	case 1:
		_, err := b.quorumsToStop(paused[0], plugin.Set{})
		b.gate(wire.PhaseOperate)
		return err
	}
	return &plugin.Error{Plugin: b.software.Name, Hook: plugin.HookOperate, Err: errors.New("it pauses several voters together")}
}

// BackupStep asks the plugin how a node gives a backup. It returns none for a node that cannot.
func (r *Revision) BackupStep(ctx context.Context, software plugin.Guarded, live Survey, node string) (*protocol.Step, error) {
	b := (&Plan{From: *r, To: *r, Live: live}).newBuilder(software)
	call := b.stepsCall(r.Cluster)
	call.Operation = plugin.Backup
	call.Node = node
	call.Healthy = b.healthyOf(b.members)
	steps, err := software.Operate(ctx, call)
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	return &b.translate(steps[0])[0], nil
}
