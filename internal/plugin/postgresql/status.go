package postgresql

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"caravan/agent/protocol"
)

const (
	statusProbe = "status"
	configProbe = "config"
)

//go:embed status.sql
var statusQuery string

func (m member) probes() map[string]protocol.Probe {
	return map[string]protocol.Probe{
		statusProbe: {Exec: []string{"psql", "service=self", "-XAtq", "-F", " ", "-c", statusQuery}, TimeoutSeconds: 5},
		configProbe: m.apiProbe("/config"),
	}
}

// status is one node's answer to status.sql. It maps the first word of a line to the other words of each such line.
type status map[string][][]string

func statusOf(answer string) status {
	found := status{}
	for line := range strings.Lines(answer) {
		if words := strings.Fields(line); len(words) > 1 {
			found[words[0]] = append(found[words[0]], words[1:])
		}
	}
	return found
}

// names lists the first words of the facts of one kind.
func (s status) names(kind string) (names []string) {
	for _, words := range s[kind] {
		names = append(names, words[0])
	}
	return names
}

func (s status) text(kind string) string { return strings.Join(s.names(kind), ", ") }

// standby is a replica as its primary sees it.
type standby struct {
	streams, isSynchronous bool
	lagMiB                 int
}

func (s status) standby(node string) standby {
	at := slices.IndexFunc(s["standby"], func(words []string) bool { return len(words) == 4 && words[0] == node })
	if at < 0 {
		return standby{}
	}
	words := s["standby"][at]
	lag, _ := strconv.Atoi(words[3])
	return standby{streams: words[1] == "streaming", isSynchronous: words[2] == "sync", lagMiB: lag}
}
