package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/secret"
)

const (
	maxHostChecks  = 20
	maxScriptBytes = 32 << 10
)

// HostCheck is something that a host must offer before it takes a node, beyond the programs in Needs.
type HostCheck struct {
	Name string `json:"name"`
	// Process, if it is given, limits the check to the hosts of nodes that run that.
	Process string `json:"process,omitempty"`
	// Script is run by sh as root, and must change nothing. It exits with 0 if all is well, and with 1 to warn.
	// What it prints is shown.
	Script string `json:"script"`
	// Settings, each written as target.name, are the script's arguments.
	Settings []string `json:"settings,omitempty"`
}

// HostChecksOf returns the checks for the hosts of a group.
func (d Description) HostChecksOf(c *cluster.Cluster, group *cluster.NodeGroup) (checks []protocol.HostCheck) {
	if len(d.HostChecks) == 0 {
		return nil
	}
	inForce := d.settingsFor(c, group)
	for _, check := range d.HostChecks {
		if check.Process != "" && !group.Runs(check.Process) {
			continue
		}
		var args []string
		for _, setting := range check.Settings {
			key, _ := d.dottedKey(setting)
			args = append(args, inForce[key.Target].Text(key.Name))
		}
		checks = append(checks, protocol.HostCheck{Name: check.Name, Script: check.Script, Args: args})
	}
	return checks
}

// AllHostChecks returns the checks of every process, with the default settings.
func (d Description) AllHostChecks() []protocol.HostCheck {
	return d.HostChecksOf(&cluster.Cluster{}, &cluster.NodeGroup{NodeProcesses: d.Processes})
}

func (d Description) dottedKey(setting string) (ConfigKey, bool) {
	i := slices.IndexFunc(d.Configs, func(key ConfigKey) bool { return key.Target+"."+key.Name == setting })
	if i < 0 {
		return ConfigKey{}, false
	}
	return d.Configs[i], true
}

func (d Description) checkHostCheck(i int) error {
	check := d.HostChecks[i]
	isRepeated := slices.ContainsFunc(d.HostChecks[:i], func(other HostCheck) bool { return other.Name == check.Name })
	switch {
	case i >= maxHostChecks:
		return fmt.Errorf("a plugin has at most %d", maxHostChecks)
	case isRepeated || !plainName.MatchString(check.Name) || check.Script == "":
		return errors.New("a check needs a script and a plain name of its own")
	case check.Process != "" && !slices.Contains(d.Processes, check.Process):
		return fmt.Errorf("%q is not among the processes", check.Process)
	}
	for _, setting := range check.Settings {
		if _, isListed := d.dottedKey(setting); !isListed {
			return fmt.Errorf("%q is not among the configs, written as target.name", setting)
		}
	}
	return checkPlainScript(check.Script)
}

func checkPlainScript(script string) error {
	if len(script) > maxScriptBytes || strings.Contains(script, secret.Opening) {
		return errors.New("the script may have at most 32 KiB, and no placeholder")
	}
	return nil
}
