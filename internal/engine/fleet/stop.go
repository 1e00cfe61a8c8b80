package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plan"
)

// StopServices stops what runs on a node that is about to be released. It fails unless every service has ended by itself.
func (f *Fleet) StopServices(ctx context.Context, revision *plan.Revision, node, journal string) error {
	seen, err := f.Inspect(ctx, node, protocol.InspectRequest{})
	if err != nil {
		return fmt.Errorf("its services could not be stopped: %w", err)
	}
	// An agent no longer lists a service that an earlier attempt has begun to stop, and that one must be waited for too.
	services := map[string]protocol.Service{}
	for name := range seen.Services {
		services[name] = protocol.Service{}
	}
	for _, service := range revision.Layout.Nodes[node].Services {
		services[service.Name] = service
	}
	steps := revision.StopSteps(node, slices.Sorted(maps.Keys(services)))
	for i := range steps {
		steps[i].ID = steps[i].StopService
		steps[i].MayFail = true
	}
	results, err := f.Apply(ctx, node, protocol.ApplyRequest{Change: journal, Steps: steps})
	if err != nil {
		return fmt.Errorf("its services could not be stopped: %w", err)
	}
	for _, result := range results {
		err = errors.Join(err, checkStopped(result, services[result.Step].Grace()))
	}
	return err
}

func checkStopped(result protocol.Result, grace time.Duration) error {
	if result.Error != "" {
		return fmt.Errorf("%s could not be stopped: %s", result.Step, result.Error)
	}
	if result.Millis >= grace.Milliseconds() {
		return fmt.Errorf("%s did not stop within %s, and was killed", result.Step, grace)
	}
	return nil
}
