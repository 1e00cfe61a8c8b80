package provider

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// Pool is a provider whose hosts are records in the store. A change reserves them there, together with its plan.
type Pool interface {
	// Vet looks at hosts, by name, before a change puts nodes on them. It leaves them as they were.
	Vet(ctx context.Context, project string, wants map[string]Wants) (Verdict, error)
}

// Finder is a provider that can find nodes without their records.
type Finder interface {
	// FindNodes looks at the machines themselves. Those that cannot be reached are left out.
	FindNodes(ctx context.Context) ([]Found, error)
}

// VolumeFinder is a provider that can find volumes without their records.
type VolumeFinder interface {
	// FindVolumes lists the ids of those that exist.
	FindVolumes(ctx context.Context) ([]string, error)
}

// Found is a node that exists.
type Found struct {
	Owner, Name string
	Machine
}

// AgentUpgrader is a provider that can replace a node's agent with the worker's own. The node's services keep running.
type AgentUpgrader interface {
	UpgradeAgent(ctx context.Context, owner, name string) error
}

// Isolator is a provider whose nodes may not keep an unprivileged account from all that it should be kept from.
type Isolator interface {
	// AccountCaveats returns the warnings for a preview.
	AccountCaveats() []string
}

// Wants is what a node asks of its host.
type Wants struct {
	Programs []plugin.Need
	// MayUseImage is set while it is open whether an image brings the programs.
	MayUseImage bool
	Ports       []int
	// Limits is set if the node's flavor is to be enforced.
	Limits bool
	Checks []protocol.HostCheck
}

// Verdict is what Vet found.
type Verdict struct {
	// Absent says why a host cannot be had just now. Another may stand in for it.
	Absent   map[string]string
	Problems problem.List
	Warnings []string
}

// ErrRetry marks a failure of the control plane's own, which says nothing about the node.
var ErrRetry = errors.New("the store does not answer")

// ErrFenced marks a node that is not removed yet, and that the provider will remove by itself.
var ErrFenced = errors.New("is fenced, and will be cleaned when it returns")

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
