package worker

import (
	"context"
	"os"

	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// localClaimed is the name, among the control plane's secrets, of the place where local nodes are.
const localClaimed = "claims/local"

// claimLocalNodes keeps the local provider to workers that share one machine and home, since any worker may get any activity.
func (c *controlPlane) claimLocalNodes(ctx context.Context) error {
	if c.settings.Embedded() {
		return nil
	}
	records := c.store
	if !c.settings.LocalNodes {
		delete(c.providers, provider.Default)
		used, err := records.Uses(ctx, provider.Default)
		if err != nil {
			return err
		}
		if used {
			return problem.New("some nodes or volumes are of the local provider",
				"set local_nodes: true, and run every worker on their machine and home until they are gone")
		}
		return records.DeleteSecret(ctx, store.ControlPlaneScope, localClaimed)
	}
	machine, err := os.Hostname()
	if err != nil {
		return err
	}
	here := machine + ":" + string(c.home)
	there, err := records.KeepSecret(ctx, store.ControlPlaneScope, localClaimed, here)
	if err == nil && there != here {
		err = problem.New("local nodes are in "+there+", and this worker is in "+here,
			"run every worker there, or set local_nodes: false for all")
	}
	return err
}
