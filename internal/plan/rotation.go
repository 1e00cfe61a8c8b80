package plan

import (
	"context"
	"fmt"
	"maps"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/wire"
)

// BuildRotation replaces the cluster's certificates or passwords, or takes the rotation of its CA one step further.
func (p *Plan) BuildRotation(ctx context.Context, software plugin.Guarded, what string) error {
	p.Rotates = what
	p.To = p.From
	p.To.Number++
	p.To.Generations = nextGenerations(p.From.Generations, what)
	b := p.newBuilder(software)
	operation, err := b.checkRotatable()
	if err != nil {
		return err
	}
	if err := b.layOutRotation(ctx); err != nil {
		return err
	}
	restart := b.roll
	if operation.Offline {
		restart = b.restartTogether
	}
	for _, step := range []func(context.Context) error{b.refuseIfUnsafe, b.prepare, restart, b.setPasswords, b.verify} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if p.To.Generations.Certificates != p.From.Generations.Certificates {
		p.To.Unrenewed = nil
		for _, skipped := range p.Skipped {
			p.To.Unrenewed = append(p.To.Unrenewed, skipped.Node)
		}
	}
	return nil
}

func nextGenerations(g secret.Generations, what string) secret.Generations {
	switch what {
	case wire.RotateCA:
		return g.Advanced()
	case wire.RotatePasswords:
		g.Passwords++
	default:
		g.Certificates++
	}
	return g
}

// checkRotatable returns the plugin's operation, which only passwords take.
func (b *builder) checkRotatable() (operation plugin.Operation, err error) {
	name := b.From.Cluster.Name
	if b.Rotates == wire.RotatePasswords {
		if !secret.HasPassword(b.From.Layout) {
			return operation, problem.New("cluster "+name+" has no password that Caravan has made",
				"change one of your own in the cluster's file or with `caravan secret set`, and apply the file")
		}
		if operation, err = b.software.Require(plugin.Rotate); err != nil {
			return operation, err
		}
	} else if !secret.HasCertificate(b.From.Layout) {
		return operation, problem.New("cluster "+name+" has no certificates", "")
	}
	if b.Rotates == wire.RotateCertificates {
		return operation, nil
	}
	if err := b.From.RefuseIfAdopted("this rotation"); err != nil {
		return operation, err
	}
	// A node that is passed over could not speak to the others afterwards.
	var problems problem.List
	for _, node := range b.members {
		if obstacle := b.Live.Obstacle(node); obstacle != "" {
			problems.Add("", "this rotation takes every node, and "+node+" "+obstacle, b.repairAdvice())
		}
	}
	return operation, problems.Err()
}

// layOutRotation keeps the layout, so that a newer plugin changes nothing else on the way.
// Only what a change of each file means is taken from the plugin as it is now.
func (b *builder) layOutRotation(ctx context.Context) error {
	current, err := b.software.Configure(ctx, b.To.Call(b.To.Cluster))
	if err != nil {
		return err
	}
	b.To.Layout = secret.InGenerations(b.From.Layout, b.To.Generations)
	b.To.Layout.Nodes = maps.Clone(b.To.Layout.Nodes)
	for node, state := range b.To.Layout.Nodes {
		state = state.KeepingOnce(b.From.Layout.Nodes[node])
		state.Reloads = withEnvironment(current.Nodes[node], state.AccountName()).Reloads
		for i, file := range state.Files {
			if now, stays := current.Nodes[node].File(file.Path); stays {
				state.Files[i].OnChange = now.OnChange
				state.Files[i].Services = now.Services
			}
		}
		b.To.Layout.Nodes[node] = state
	}
	b.deltas = b.Plan.deltas()
	b.briefs = b.To.Briefs(b.software.Description)
	return nil
}

// driftToMend is the node's report. A rotation restarts no node for the sake of drift, and so sees none on one that it does not restart.
func (p *Plan) driftToMend(node cluster.Node) Report {
	if p.Rotates != "" && !p.deltaOf(node, Report{}, false, false).disrupts() {
		return Report{}
	}
	return p.Live.Nodes[node.Name]
}

// restartTogether is for software whose nodes cannot go on beside one that has other passwords.
func (b *builder) restartTogether(ctx context.Context) error {
	b.addOn(Stage{Phase: wire.PhaseRoll, Summary: "stop and update", Restarts: true}, b.members, b.rewriteSteps)
	if !b.To.Stopped {
		b.warn("all nodes restart at once, which ends whatever runs on them")
	}
	err := b.startInOrder(ctx, b.To.Call(b.To.Cluster), Stage{Phase: wire.PhaseRoll}, b.members)
	b.addOn(Stage{Phase: wire.PhaseRoll, Summary: "reload"}, b.members, func(node string) []protocol.Step {
		return b.deltas[node].reloadSteps()
	})
	return err
}

func (b *builder) setPasswords(ctx context.Context) error {
	if b.Rotates != wire.RotatePasswords {
		return nil
	}
	call := b.stepsCall(b.To.Cluster)
	call.Operation = plugin.Rotate
	call.Healthy = b.healthyOf(b.members)
	steps, err := b.software.Operate(ctx, call)
	if len(steps) > 0 && b.To.Stopped {
		return b.To.RefuseIfStopped("setting its passwords")
	}
	b.addSteps(Stage{Phase: wire.PhaseConfigure, Finalizes: true}, secret.WithFormerAs(steps, b.From.Generations.Passwords))
	b.Confirm = "replace the passwords of cluster " + b.To.Cluster.Name + ", after which its clients need new credentials"
	return err
}

// CarryGenerations gives the target the secrets that the cluster has, with new certificates if it asks for others.
func (p *Plan) CarryGenerations() {
	p.To.Generations = p.From.Generations
	p.To.Unrenewed = p.From.Unrenewed
	_, bringsCA := p.To.Cluster.OwnCA()
	if p.Creates() && bringsCA {
		// The first generation is left to the CA that Caravan makes, or takes over from a backup.
		p.To.Generations = secret.Generations{Authority: 1, Certificates: 1}
	} else if !secret.SameTerms(p.From.Cluster.Certificates, p.To.Cluster.Certificates) {
		p.To.Generations.Certificates++
	}
}

// rotationChanges says in the preview and the history what a rotation does.
func (p *Plan) rotationChanges() []cluster.FieldChange {
	describe := func(g secret.Generations) document.Value {
		switch p.Rotates {
		case wire.RotatePasswords:
			return document.ValueOf(fmt.Sprint("generation ", g.Passwords+1))
		case wire.RotateCertificates:
			return document.ValueOf(fmt.Sprint("generation ", g.Certificates+1))
		}
		return document.ValueOf(map[string]string{
			"":              fmt.Sprint("generation ", g.Authority+1),
			secret.Trusted:  "the nodes trust the next too",
			secret.Issued:   "the next issues to clients",
			secret.Switched: "the next issues to the nodes",
		}[g.Rotation])
	}
	if p.Rotates == "" {
		return nil
	}
	return []cluster.FieldChange{{Path: p.Rotates, From: describe(p.From.Generations), To: describe(p.To.Generations)}}
}
