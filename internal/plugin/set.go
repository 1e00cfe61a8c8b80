package plugin

import (
	"errors"
	"fmt"
	"slices"
)

// Set is some services that start, restart and stop apart from the others of their nodes.
// The zero value stands for all services of a node.
type Set struct {
	Name     string   `json:"name"`
	Services []string `json:"services"`
	// Quorum makes the nodes that run the set the voters of a majority quorum of their own.
	Quorum bool `json:"quorum,omitempty"`
	// BatchSize is how many of its nodes restart together; by default the cluster's rolling_batch_size.
	BatchSize int `json:"batch_size,omitempty"`
}

// IsWhole reports whether the set is all that a node runs.
func (s Set) IsWhole() bool { return s.Name == "" }

// Has reports whether a service belongs to the set.
func (s Set) Has(service string) bool { return s.IsWhole() || slices.Contains(s.Services, service) }

// RunsOn reports whether a node has any of the set's services.
func (s Set) RunsOn(state NodeState) bool {
	return s.IsWhole() || slices.ContainsFunc(s.Services, func(name string) bool {
		_, runs := state.Service(name)
		return runs
	})
}

// HasVoter reports whether a node votes in the set's quorum.
func (s Set) HasVoter(state NodeState) bool {
	if s.IsWhole() {
		return state.Voter
	}
	return s.Quorum && s.RunsOn(state)
}

// SetsInOrder lists the sets in the order in which they start and roll. A layout without any has one of everything.
func (l Layout) SetsInOrder() []Set {
	if len(l.Sets) == 0 {
		return []Set{{}}
	}
	return l.Sets
}

// SetsGoingBack lists the sets in the order in which they roll to an older version.
func (l Layout) SetsGoingBack() []Set {
	sets := slices.Clone(l.SetsInOrder())
	slices.Reverse(sets)
	slices.SortStableFunc(sets, func(a, b Set) int { return slices.Index(l.GoingBack, a.Name) - slices.Index(l.GoingBack, b.Name) })
	return sets
}

// Quorums lists the sets that may have voters.
func (l Layout) Quorums() []Set {
	return slices.DeleteFunc(slices.Clone(l.SetsInOrder()), func(set Set) bool { return !set.IsWhole() && !set.Quorum })
}

// Set finds a set by its name. No name, or an unknown one, gives the set of everything.
func (l Layout) Set(name string) Set {
	if i := slices.IndexFunc(l.Sets, func(set Set) bool { return set.Name == name }); i >= 0 {
		return l.Sets[i]
	}
	return Set{}
}

// SetOf finds the set of a service. One that the layout no longer has counts as the first's.
func (l Layout) SetOf(service string) Set {
	sets := l.SetsInOrder()
	return sets[max(0, slices.IndexFunc(sets, func(set Set) bool { return set.Has(service) }))]
}

// markVoters makes a voter of each node that runs a set with a quorum.
func (l Layout) markVoters() {
	if len(l.Sets) == 0 {
		return
	}
	for node, state := range l.Nodes {
		state.Voter = slices.ContainsFunc(l.Sets, func(set Set) bool { return set.HasVoter(state) })
		l.Nodes[node] = state
	}
}

func checkSets(layout Layout) error {
	var names, services []string
	for i, set := range layout.Sets {
		if !plainName.MatchString(set.Name) || slices.Contains(names, set.Name) || len(set.Services) == 0 {
			return fmt.Errorf("sets[%d]: a set needs services and a plain name of its own", i)
		}
		if set.BatchSize < 0 || set.Quorum && set.BatchSize > 1 {
			return fmt.Errorf("sets[%d].batch_size: it must be 1 or more, and a quorum's nodes restart one at a time", i)
		}
		if slices.ContainsFunc(set.Services, func(service string) bool { return slices.Contains(services, service) }) {
			return fmt.Errorf("sets[%d].services: one of them is in an earlier set too", i)
		}
		names = append(names, set.Name)
		services = append(services, set.Services...)
	}
	if layout.ExecSet != "" && !slices.Contains(names, layout.ExecSet) {
		return errors.New("exec_set: it must name one of the sets")
	}
	if len(layout.GoingBack) > 0 && !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(layout.GoingBack))) {
		return errors.New("going_back: it must name each set once")
	}
	return nil
}

// checkConcerns sees that every service and file of a node has its place among the sets.
// It returns an error that continues the node's path.
func checkConcerns(layout Layout, state NodeState) error {
	for i, service := range state.Services {
		if !layout.SetOf(service.Name).Has(service.Name) {
			return fmt.Errorf("services[%d]: %s is in no set", i, service.Name)
		}
	}
	for _, file := range state.Files {
		if err := checkConcern(layout, state, file); err != nil {
			return fmt.Errorf("files: %s %w", file.Path, err)
		}
	}
	for service, command := range state.Reloads {
		if _, exists := state.Service(service); !exists || len(command.Args) == 0 {
			return fmt.Errorf("reloads.%s: it needs a service of the node, and args", service)
		}
	}
	return nil
}

func checkConcern(layout Layout, state NodeState, file File) error {
	for _, service := range file.Services {
		if _, exists := state.Service(service); !exists {
			return fmt.Errorf("names %q, which is no service of the node", service)
		}
	}
	if !file.Restarts() && file.OnChange != Reload {
		return nil
	}
	concerned := state.Concerned(file)
	for _, service := range concerned {
		// Its undo could not come before the restarts of both.
		if !layout.SetOf(concerned[0]).Has(service) {
			return errors.New("concerns services of two sets; name its services, and give each set a copy of its own")
		}
		if _, reloads := state.Reloads[service]; file.OnChange == Reload && !reloads {
			return fmt.Errorf("has on_change reload, and reloads has no command for %s", service)
		}
	}
	return nil
}
