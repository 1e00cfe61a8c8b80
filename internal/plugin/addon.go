package plugin

import (
	"errors"
	"fmt"
	"slices"
)

// AddonKind is something that users can install in the running software, such as a Helm chart.
type AddonKind struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Process says on which nodes the script can run. It is run on one of them.
	Process string `json:"process"`
	// Script is given install or uninstall as its argument. Both must be safe to repeat.
	Script string `json:"script"`
}

func (d Description) checkAddonKind(i int) error {
	kind := d.Addons[i]
	isRepeated := slices.ContainsFunc(d.Addons[:i], func(other AddonKind) bool { return other.Name == kind.Name })
	switch {
	case isRepeated || !plainName.MatchString(kind.Name) || kind.Script == "":
		return errors.New("a kind needs a script and a plain name of its own")
	case !slices.Contains(d.Processes, kind.Process):
		return fmt.Errorf("%q is not among the processes", kind.Process)
	}
	return checkPlainScript(kind.Script)
}
