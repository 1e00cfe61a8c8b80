package zookeeper

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/properties"
	"caravan/internal/problem"
)

// serverSpec is host:quorumPort:electionPort[|more addresses][:role][;[clientHost:]clientPort].
var serverSpec = regexp.MustCompile(`^(?:\[[^]]+\]|[^:]+):(\d+):(\d+)(?:\|[^;]*?)?(?::(?i:(participant|observer)))?\s*(?:;(?:.*:)?\s*(\d+))?$`)

// Convert implements plugin.Converter for zoo.cfg.
func (p Plugin) Convert(_ context.Context, call *plugin.Call) ([]plugin.Note, error) {
	settings, err := properties.Parse(call.File)
	if err != nil {
		return nil, err
	}
	c := &plugin.Conversion{Rest: settings}
	counts, err := convertServers(c)
	if err != nil {
		return nil, err
	}
	c.Replace("peerType", "each group has its own, from the server lines")
	if c.Replace("dynamicConfigFile", "that file was not read, so the count is a guess; append its server lines to this one") != "" && len(counts) == 0 {
		counts[participant] = 3
	}
	call.Cluster.NodeGroups = []cluster.NodeGroup{{Name: "server", NodeProcesses: []string{name}, Count: max(counts[participant], 1)}}
	if counts[observer] > 0 {
		call.Cluster.NodeGroups = append(call.Cluster.NodeGroups, cluster.NodeGroup{
			Name: observer, NodeProcesses: []string{name}, Count: counts[observer],
			NodeConfigs: cluster.Configs{name: {"peerType": document.ValueOf(observer)}},
		})
	}
	return c.Finish(call, p.Describe(), name), nil
}

// convertServers counts the server lines by role, and takes the ports from the first.
func convertServers(c *plugin.Conversion) (map[string]int, error) {
	var problems problem.List
	counts := map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(c.Rest)) {
		if !strings.HasPrefix(key, "server.") {
			continue
		}
		line := c.Replace(key, "became a node with its own address; all nodes use the first server's ports")
		match := serverSpec.FindStringSubmatch(line)
		if match == nil {
			problems.Add(key, problem.Quote(line)+" is not a server's address", "write host:quorumPort:electionPort")
			continue
		}
		for setting, port := range map[string]string{"quorumPort": match[1], "electionPort": match[2], "clientPort": match[4]} {
			if port != "" && c.Rest.Text(setting) == "" {
				c.Rest.Set(setting, port)
			}
		}
		if strings.EqualFold(match[3], observer) {
			counts[observer]++
		} else {
			counts[participant]++
		}
	}
	return counts, problems.Err()
}
