package cluster

import (
	"fmt"
	"maps"
	"slices"

	"caravan/internal/problem"
)

// MaxLinked is how many other clusters one may use.
const MaxLinked = 20

// Links maps links that a plugin declares to other clusters of the project.
type Links map[string]string

// Check reports what is wrong with them, whatever the plugin.
func (l Links) Check(problems *problem.List) {
	if len(l) > MaxLinked {
		problems.Add("links", fmt.Sprintf("there are %d", len(l)), fmt.Sprintf("list at most %d", MaxLinked))
		return
	}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		CheckName(problems, "links."+name, l[name])
	}
}
