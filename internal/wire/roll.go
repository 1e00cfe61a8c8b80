package wire

import (
	"cmp"
	"strings"
	"time"

	"caravan/internal/problem"
)

// Limits of a roll.
const (
	DefaultRollTimeout = 30 * time.Minute
	maxRollTimeout     = 8 * time.Hour
)

// Roll is maintenance that goes from node to node.
type Roll struct {
	// Command is run once on each node. No shell reads it.
	Command []string `json:"command,omitempty" maxItems:"1000"`
	// Reboot reboots each node's host afterwards.
	Reboot bool `json:"reboot,omitempty"`
	// IfNeeded leaves out the hosts that do not say that they need a reboot.
	IfNeeded bool `json:"if_needed,omitempty"`
	// TimeoutSeconds bounds the command on one node, and then its reboot. 0 means half an hour.
	TimeoutSeconds int `json:"timeout_seconds,omitempty"`
}

// Timeout has the default filled in.
func (r Roll) Timeout() time.Duration {
	return cmp.Or(time.Duration(r.TimeoutSeconds)*time.Second, DefaultRollTimeout)
}

// Program names the command without its arguments.
func (r Roll) Program() string { return ProgramOf(r.Command) }

func (r Roll) words() []string {
	words := strings.Fields(r.Program())
	if r.Reboot {
		words = append(words, "with reboots")
	}
	return words
}

func (r Request) checkRoll() (problems problem.List) {
	var roll Roll
	if r.Roll != nil {
		roll = *r.Roll
	}
	switch {
	case r.Kind == KindRoll && len(roll.Command) == 0 && !roll.Reboot:
		problems.Add("roll", "it has neither a command nor a reboot", "give a command after --, or --reboot")
	case len(roll.Command) == 0:
	case r.Kind != KindRoll:
		problems.Add("roll.command", "a request of the kind "+r.Kind+" does not take it", "ask for that in a roll of its own")
	default:
		checkCommand(&problems, "roll.command", roll.Command)
	}
	if roll.TimeoutSeconds < 0 || roll.TimeoutSeconds > int(maxRollTimeout.Seconds()) {
		problems.Add("roll.timeout_seconds", "it is not between a second and 8 hours", "give such a time")
	}
	return problems
}
