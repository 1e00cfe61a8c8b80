package provider

import (
	"context"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// Maker is a provider that makes a machine for each node. What is wrong with a user's wishes comes back as a problem.List.
type Maker interface {
	// CheckSettings looks at the provider_settings of a cluster and its groups, and calls nobody. Earlier is nil for a new cluster.
	CheckSettings(earlier, c *cluster.Cluster) problem.List
	Flavors(ctx context.Context, project string, settings cluster.ProviderSettings) ([]cluster.Flavor, error)
	// ImageOf returns the machine image that some settings name.
	ImageOf(settings cluster.ProviderSettings) string
	// Settle looks up all that a change's orders name, and returns them as Acquire needs them. It makes nothing.
	Settle(ctx context.Context, orders []Order) ([]Order, error)
	// Afford refuses settled orders that the quota cannot hold.
	Afford(ctx context.Context, orders []Order) error
	// CheckBoot is asked while a new node's agent is silent. It returns an error once waiting is pointless.
	CheckBoot(ctx context.Context, owner, name string, waited time.Duration) error
}

// BootError is a machine that has not brought its agent up.
type BootError struct {
	Cause string
	// Console is the end of what the machine has printed.
	Console string
}

func (e *BootError) Error() string { return e.Cause }
