package plan

import (
	"context"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Maintenance is a roll, with what has been found out for it.
type Maintenance struct {
	wire.Roll
	// Scripts is the stage whose scripts take the command's place, if any.
	Scripts string
	// Nodes are those to work on. If the user has not Named them, the whole cluster must be healthy.
	Nodes []string
	Named bool
	// Power holds the answers of the nodes whose agents know of it.
	Power map[string]protocol.Power
}

// BuildMaintenance makes the plan of a roll, which leaves the revision as it is.
func (p *Plan) BuildMaintenance(ctx context.Context, software plugin.Guarded, m Maintenance) error {
	p.To = p.From
	// Drift is left for an apply to repair.
	p.Settles = true
	b := p.newBuilder(software)
	if err := b.checkFitFor(m); err != nil {
		return err
	}
	nodes := b.chooseFor(m)
	if len(nodes) == 0 {
		return nil
	}
	reason := plugin.ForCommand
	if m.Reboot {
		reason = plugin.ForReboot
	}
	r, err := b.roundOf(ctx, wire.PhaseMaintain, plugin.Set{}, nodes, reason)
	if err != nil {
		return err
	}
	err = r.each(func(stage Stage, _ int, batch []string) error { return b.maintain(m, stage, batch) })
	b.checkHealth(b.healthyOf(b.members))
	return err
}

// checkFitFor lists all that keeps a roll from beginning.
func (b *builder) checkFitFor(m Maintenance) error {
	var problems problem.List
	advice := b.repairAdvice() + "; or name the nodes to roll with --node"
	for _, node := range m.Nodes {
		power, knowsPower := m.Power[node]
		switch {
		case !b.Live.Workable(node):
			problems.Add("", node+" "+b.Live.Obstacle(node), advice)
		case !b.healthy[node] && !m.Named:
			problems.Add("", node+" is not healthy: "+b.Live.Nodes[node].Unready, advice)
		case (m.Reboot || m.IfNeeded) && !knowsPower:
			problems.Add("", "the agent of "+node+" is too old to reboot its host", "wait until a worker has replaced it; see the worker's log")
		case m.Reboot && power.Obstacle != "":
			problems.Add("", node+" cannot be rebooted, as "+power.Obstacle, "roll without --reboot")
		case power.Error != "":
			problems.Add("", "it is unknown whether "+node+" needs a reboot: "+power.Error, "roll without --if-needed")
		}
	}
	return problems.Err()
}

// chooseFor leaves out the nodes on which a roll has nothing to do.
func (b *builder) chooseFor(m Maintenance) []string {
	nodes := m.Nodes
	if m.IfNeeded {
		nodes = keep(nodes, func(node string) bool { return m.Power[node].NeedsReboot })
		if len(nodes) == 0 {
			b.warn("no host says that it needs a reboot")
			return nil
		}
	}
	if m.Scripts != "" && !m.Reboot {
		runsOn := b.Runs(Scripts{Stage: m.Scripts})
		nodes = keep(nodes, func(node string) bool { return len(runsOn(node)) > 0 })
		if len(nodes) == 0 {
			b.warnOfNoScripts(m.Scripts)
		}
	}
	return nodes
}

// maintain adds the stages of one batch, until its services are ready again.
func (b *builder) maintain(m Maintenance, stage Stage, batch []string) error {
	if m.Scripts != "" {
		scripts := Stage{Phase: wire.Phase(m.Scripts), Scripts: &Scripts{Stage: m.Scripts}, Maintains: true, Quorum: stage.Quorum}
		if err := b.addScripts(scripts, batch); err != nil {
			return err
		}
	}
	stage.Summary = m.summary()
	stage.Maintains = true
	b.addOn(stage, batch, func(node string) []protocol.Step {
		return slices.Concat(b.commandSteps(m, node), m.rebootSteps(node), b.awaitSteps(node))
	})
	return nil
}

func (m Maintenance) summary() string {
	switch {
	case len(m.Command) > 0 && m.Reboot:
		return "run " + m.Program() + " on, and reboot,"
	case len(m.Command) > 0:
		return "run " + m.Program() + " on"
	case m.Reboot:
		return "reboot"
	}
	return "wait for"
}

func (b *builder) commandSteps(m Maintenance, node string) []protocol.Step {
	if len(m.Command) == 0 {
		return nil
	}
	command := protocol.Command{Args: m.Command, Env: b.state(node).Env, TimeoutSeconds: m.Timeout().Seconds()}
	return []protocol.Step{{Summary: "run " + m.Program(), Run: &protocol.Action{Command: command}}}
}

// rebootSteps also wait for a reboot that the user's command has set off: the next node must not go down beside it.
func (m Maintenance) rebootSteps(node string) []protocol.Step {
	if power, known := m.Power[node]; !known || power.Obstacle != "" {
		return nil
	}
	step := protocol.Step{Summary: "reboot", Reboot: &protocol.Reboot{OnlyFollow: !m.Reboot, TimeoutSeconds: m.Timeout().Seconds()}}
	if !m.Reboot {
		step.Summary = "wait for a pending reboot"
	}
	return []protocol.Step{step}
}

// MayReboot reports whether the node's machine may go down during the work.
func (w Work) MayReboot() bool {
	return slices.ContainsFunc(w.Steps, func(step protocol.Step) bool { return step.Reboot != nil })
}

// maintained lists the nodes of a roll by name, since their order may change with the leader.
func (p *Plan) maintained() (nodes []string) {
	for _, stage := range p.Stages {
		if stage.Maintains {
			nodes = append(nodes, stage.Nodes()...)
		}
	}
	slices.Sort(nodes)
	return nodes
}
