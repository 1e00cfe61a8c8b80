package fleet

import (
	"context"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// StopServices stops what runs on nodes that are about to be released. A node on which that fails must not block its own removal,
// so nothing is reported.
func (f *Fleet) StopServices(ctx context.Context, revision *plan.Revision, nodes []string, journal string) {
	fanout.Regardless(wire.BatchSize, nodes, func(node string) error { return f.stopServicesOf(ctx, revision, node, journal) })
}

func (f *Fleet) stopServicesOf(ctx context.Context, revision *plan.Revision, node, journal string) error {
	seen, err := f.Inspect(ctx, node, protocol.InspectRequest{})
	if err != nil || len(seen.Services) == 0 {
		return err
	}
	steps := revision.StopSteps(node, slices.Sorted(maps.Keys(seen.Services)))
	for i := range steps {
		steps[i].ID = "stop/" + steps[i].StopService
		steps[i].MayFail = true
	}
	_, err = f.Apply(ctx, node, protocol.ApplyRequest{Change: journal, Steps: steps})
	return err
}
