package draft

import (
	"context"
	"fmt"

	"caravan/internal/hook"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftScripts plans a run of scripts on demand.
func (d *Drafter) draftScripts(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	nodes, err := chosenNodes(&from, request.Nodes)
	if err != nil {
		return nil, err
	}
	if err := hook.CheckStage(request.Stage); err != nil {
		return nil, err
	}
	configMaps, err := d.scriptsFor(ctx, record.Project, request)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from, ConfigMaps: configMaps.ForStages(request.Stage), StrictScripts: request.Strict}
	if request.Roll != nil {
		err = d.buildRoll(ctx, record, p, request)
	} else {
		err = p.BuildHookRun(request.Stage, nodes)
	}
	if err != nil {
		return nil, err
	}
	return &Proposal{Plan: p}, checkAuthors(p)
}

// scriptsFor returns a project's scripts, with those of an apply that is being previewed, and their secrets pinned.
func (d *Drafter) scriptsFor(ctx context.Context, project string, request wire.Request) (hook.Set, error) {
	if request.Trial {
		return hook.Set{}, nil
	}
	if request.ConfigMaps != nil {
		return d.pinScripts(ctx, project, request.ConfigMaps)
	}
	configMaps, err := d.store.ConfigMaps(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("reading the project's scripts: %w", err)
	}
	return d.pinScripts(ctx, project, configMaps)
}

// checkAuthors keeps members' scripts off local nodes, where they would run unasked as the control plane's own user.
func checkAuthors(p *plan.Plan) error {
	if !p.RunsUsersScripts() || p.To.Cluster.Provider != provider.Default {
		return nil
	}
	for _, name := range p.ConfigMaps.Names() {
		if p.ConfigMaps[name].ByMember {
			return problem.New("ConfigMap "+name+" was applied by a member, and only an admin's scripts run on local nodes",
				"read it, then apply it as an admin or delete it")
		}
	}
	return nil
}
