package scopes

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/sys/proc"
)

// InAgentUnit reports whether systemd runs this process as the host's agent.
func InAgentUnit() bool { return isInAgentUnit(os.Getpid()) }

func isInAgentUnit(pid int) bool {
	groups, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup")
	for line := range strings.Lines(string(groups)) {
		// The other hierarchies follow the units only as far as these use their controllers.
		tracksUnits := strings.HasPrefix(line, "0::") || strings.Contains(line, ":name=systemd:")
		if tracksUnits && strings.HasSuffix(line, "/"+AgentUnit+"\n") {
			return true
		}
	}
	return false
}

// Lodgers lists the other processes in the agent's unit.
func Lodgers() []int {
	return slices.DeleteFunc(proc.Others(), func(pid int) bool { return !isInAgentUnit(pid) })
}
