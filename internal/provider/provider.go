// Package provider is the contract for where nodes come from, apart from what runs on them.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/plugin"
)

// Default is the provider of a cluster that names none.
const Default = "local"

// Provider makes and removes nodes. Every method is safe to repeat. What else it can do is in the optional interfaces.
type Provider interface {
	Traits() Traits
	// Acquire makes a node and starts its agent.
	Acquire(ctx context.Context, order Order) (Machine, error)
	// Release removes nodes with all that runs on them, and returns why any could not be.
	// Already gone counts as released.
	Release(ctx context.Context, owner string, names []string) map[string]error
	// List names an owner's nodes, even those that were only half made.
	List(ctx context.Context, owner string) ([]string, error)
}

// Traits are facts about a provider.
type Traits struct {
	// AtOnce is how many nodes one activity acquires at a time.
	AtOnce int
	// IsNoSandbox is set if the nodes share the worker's machine and its programs.
	IsNoSandbox bool
}

// Order asks for one node. Its name is chosen beforehand, so a second try adopts what the first one made.
type Order struct {
	Project string `json:"project"`
	Cluster string `json:"cluster"`
	// Owner is the cluster's UID.
	Owner string `json:"-"`
	Name  string `json:"name"`
	// Host is the one that placement has chosen, if the provider has hosts.
	Host string `json:"-"`
	// Token lets the node's agent enrol.
	Token string `json:"-"`

	Flavor cluster.Flavor `json:"flavor"`
	// Image and Zone are the machine's. A Maker fills them in from the settings.
	Image Named          `json:"image,omitzero"`
	Zone  string         `json:"zone,omitempty"`
	Disks []disk.Mapping `json:"disks,omitempty"`
	// AntiAffinity names those of the cluster's nodes that must be kept apart.
	AntiAffinity string `json:"anti_affinity,omitempty"`
	// Ports are those of the plugin's settings.
	Ports []int `json:"ports,omitempty"`
	// Settings are the group's over the cluster's.
	Settings cluster.ProviderSettings `json:"settings,omitempty"`
	// Summary says what will be made, for the preview.
	Summary string `json:"summary,omitempty"`
}

// Named is something of a provider's, by its id and as the user has named it.
type Named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Machine is where a node runs.
type Machine struct {
	// Host is empty unless the node has one to itself.
	Host string `json:"host,omitempty"`
	// Address may be empty, and is then the one that the agent detects.
	Address string `json:"address"`
	// PublicAddress leads to Address from outside its network.
	PublicAddress string `json:"public_address,omitempty"`
	AgentPort     int    `json:"agent_port"`
	Root          string `json:"root"`
}

// ErrGone means that waiting for a node is pointless.
var ErrGone = errors.New("the node no longer exists")

// ErrRetry marks a failure that says nothing about the node, so that the same call should be made again.
var ErrRetry = errors.New("this will be tried again")

// StoreAway marks a failure of the store with ErrRetry.
func StoreAway(err error) error {
	return fmt.Errorf("the store does not answer, and %w: %w", ErrRetry, err)
}

// ErrFenced marks a node or a volume that is not removed yet, and that the provider will remove by itself.
var ErrFenced = errors.New("is fenced, and will be cleaned when it returns")

// ErrInUse marks a volume that someone else depends on. The provider has given up removing it.
var ErrInUse = errors.New("it is kept")

// PortsOf lists the values of a plugin's settings for ports.
func PortsOf(description plugin.Description, configs cluster.Configs) (ports []int) {
	for _, key := range description.Configs {
		isPort := key.Max != nil && *key.Max == math.MaxUint16 && strings.HasSuffix(strings.ToLower(key.Name), "port")
		if !isPort {
			continue
		}
		value := cmp.Or(configs[key.Target][key.Name], key.Default)
		if port, err := strconv.Atoi(value.Text()); err == nil && port > 0 {
			ports = append(ports, port)
		}
	}
	return ports
}
