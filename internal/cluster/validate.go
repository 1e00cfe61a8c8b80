package cluster

import (
	"fmt"
	"regexp"
	"slices"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// Limits on one cluster.
const (
	MaxNodes   = 2000
	maxGroups  = 100
	maxName    = 50
	maxEncoded = 256 << 10
)

var namePattern = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)

// CheckName reports a name that cannot serve in host names, paths and workflow ids.
func CheckName(problems *problem.List, path, name string) {
	if len(name) > maxName || !namePattern.MatchString(name) {
		problems.Add(path, problem.Quote(name)+" is not a usable name",
			fmt.Sprintf("use up to %d lower-case letters, digits and inner hyphens, starting with a letter", maxName))
	}
}

// Validate checks all that does not depend on the plugin.
func (c *Cluster) Validate() problem.List {
	var problems problem.List
	CheckName(&problems, "name", c.Name)
	if size := len(document.ValueOf(c)); size > maxEncoded {
		problems.Add("", fmt.Sprintf("the cluster takes %d KiB, over the limit of %d KiB", size>>10, maxEncoded>>10), "move large data into an image")
	}
	if c.FailureDomain != "" {
		CheckName(&problems, "failure_domain", c.FailureDomain)
	}
	if c.RollingBatchSize < 0 || c.RollingBatchSize > MaxNodes {
		problems.Add("rolling_batch_size", fmt.Sprintf("%d is out of range", c.RollingBatchSize), fmt.Sprintf("use 1 to %d", MaxNodes))
	}
	if len(c.NodeGroups) == 0 || len(c.NodeGroups) > maxGroups {
		problems.Add("node_groups", fmt.Sprintf("there are %d node groups", len(c.NodeGroups)), fmt.Sprintf("list 1 to %d", maxGroups))
		return problems
	}
	total, names := 0, c.GroupNames()
	for i, group := range c.NodeGroups {
		path := GroupPath(i)
		CheckName(&problems, path+".name", group.Name)
		if slices.Contains(names[:i], group.Name) {
			problems.Add(path+".name", "another group is already called "+problem.Quote(group.Name), "rename one of them")
		}
		if group.AntiAffinityGroup != "" {
			CheckName(&problems, path+".anti_affinity_group", group.AntiAffinityGroup)
		}
		if len(group.Instances) > 0 {
			problems.Add(path+".instances", "instances are made by Caravan", "leave them out")
		}
		if group.Count < 0 || group.Count > MaxNodes {
			problems.Add(path+".count", fmt.Sprintf("%d is out of range", group.Count), fmt.Sprintf("use 0 to %d", MaxNodes))
		} else {
			total += group.Count
		}
	}
	if total > MaxNodes {
		problems.Add("node_groups", fmt.Sprintf("the groups add up to %d nodes", total), fmt.Sprintf("use at most %d in one cluster", MaxNodes))
	}
	return problems
}
