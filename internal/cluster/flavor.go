package cluster

import (
	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

// DefaultFlavor is the flavor of a group that names none.
const DefaultFlavor = "2"

// Flavor is the size of a node. Plugins size their software by it.
type Flavor struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	VCPUs        int    `json:"vcpus"`
	RAMMiB       int    `json:"ram"`
	EphemeralGiB int    `json:"ephemeral"`
	SwapMiB      int    `json:"swap"`
	// RootGiB is known only of a cloud's flavor.
	RootGiB int `json:"disk,omitempty"`
}

// FindFlavor looks a flavor up by id or name.
func FindFlavor(flavors []Flavor, reference string) (Flavor, error) {
	var names []string
	for _, flavor := range flavors {
		if flavor.ID == reference || flavor.Name == reference {
			return flavor, nil
		}
		names = append(names, flavor.Name)
	}
	return Flavor{}, problem.New("there is no flavor "+problem.Quote(reference), problem.Suggest(reference, names))
}

var flavorName = pattern.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// CheckFlavorName reports what cannot be a flavor's name or id.
func CheckFlavorName(problems *problem.List, path, name string) {
	if !flavorName.MatchString(name) {
		problems.Add(path, problem.Quote(name)+" cannot name a flavor",
			"use up to 64 letters, digits, dots, hyphens and underscores")
	}
}

// Validate checks a flavor that a user defines.
func (f Flavor) Validate() problem.List {
	const leastRAMMiB = 64
	var problems problem.List
	CheckFlavorName(&problems, "id", f.ID)
	CheckFlavorName(&problems, "name", f.Name)
	checkRange(&problems, "vcpus", f.VCPUs, 1, maxSize)
	checkRange(&problems, "ram", f.RAMMiB, leastRAMMiB, maxSize)
	checkRange(&problems, "ephemeral", f.EphemeralGiB, 0, maxSize)
	checkRange(&problems, "swap", f.SwapMiB, 0, maxSize)
	return problems
}
