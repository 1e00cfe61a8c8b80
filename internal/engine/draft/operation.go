package draft

import (
	"context"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftOperation plans one of the plugin's operations.
func (d *Drafter) draftOperation(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	software, err := d.plugins.Get(ctx, from.Cluster.PluginName)
	if err != nil {
		return nil, err
	}
	operation, err := findOperation(software.Description, request.Operation)
	if err != nil {
		return nil, err
	}
	if err := from.RefuseIfStopped(operation.Name); err != nil {
		return nil, err
	}
	nodes := from.Cluster.NodeNames()
	parameters, problems := operation.Bind(request.Parameters, nodes)
	problems.Merge(d.fleets.Lacks(ctx, &from, operation))
	if len(problems) > 0 {
		return nil, problems
	}
	p := &plan.Plan{From: from}
	if p.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &p.From, nodes); err != nil {
		return nil, err
	}
	return &Proposal{Plan: p}, p.BuildOperation(ctx, software, operation, parameters)
}

func findOperation(description plugin.Description, name string) (plugin.Operation, error) {
	operation, exists := description.Operation(name)
	if exists && operation.HasOwnCommand() {
		return operation, problem.New(name+" has a command of its own", "use `caravan cluster "+name+"`")
	}
	if exists {
		return operation, nil
	}
	var names []string
	for _, known := range description.Operations {
		if !known.HasOwnCommand() {
			names = append(names, known.Name)
		}
	}
	if len(names) == 0 {
		return operation, problem.New("plugin "+description.Name+" has no operations to run", "")
	}
	return operation, problem.New("plugin "+description.Name+" has no operation "+problem.Quote(name), problem.Suggest(name, names))
}
