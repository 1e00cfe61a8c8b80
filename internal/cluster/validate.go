package cluster

import (
	"fmt"
	"regexp"
	"slices"

	"caravan/internal/cluster/host"
	"caravan/internal/document"
	"caravan/internal/problem"
)

// Limits on one cluster.
const (
	MaxNodes       = 2000
	MaxGroups      = 100
	maxName        = 50
	MaxVolumes     = 24
	maxSize        = 1 << 24
	MaxSoakSeconds = 3600
	maxEncoded     = 256 << 10
)

var namePattern = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)

// CheckName reports a name that cannot serve in host names, paths and workflow ids.
func CheckName(problems *problem.List, path, name string) {
	if len(name) > maxName || !namePattern.MatchString(name) {
		problems.Add(path, problem.Quote(name)+" is not a usable name",
			fmt.Sprintf("use up to %d lower-case letters, digits and inner hyphens, starting with a letter", maxName))
	}
}

// CheckCount reports a number of nodes that is out of range, and returns whether it is in.
func CheckCount(problems *problem.List, path string, count int) bool {
	return checkRange(problems, path, count, 0, MaxNodes)
}

func checkRange(problems *problem.List, path string, value, least, most int) bool {
	if value < least || value > most {
		problems.Add(path, fmt.Sprintf("%d is out of range", value), fmt.Sprintf("use %d to %d", least, most))
		return false
	}
	return true
}

// Validate checks all that does not depend on the plugin.
func (c *Cluster) Validate() problem.List {
	var problems problem.List
	CheckName(&problems, "name", c.Name)
	if size := len(document.ValueOf(c)); size > maxEncoded {
		problems.Add("", fmt.Sprintf("the cluster takes %d KiB, over the limit of %d KiB", size>>10, maxEncoded>>10),
			"move large data into an image")
	}
	if c.FailureDomain != "" {
		host.CheckLabelName(&problems, "failure_domain", c.FailureDomain)
	}
	CheckCount(&problems, "rolling_batch_size", c.RollingBatchSize)
	if c.SoakSeconds != nil {
		checkRange(&problems, "soak_seconds", *c.SoakSeconds, 0, MaxSoakSeconds)
	}
	c.Backup.Check(&problems)
	c.Certificates.Check(&problems)
	c.Links.Check(&problems)
	c.Policy.checkWhole(&problems)
	if len(c.NodeGroups) == 0 || len(c.NodeGroups) > MaxGroups {
		problems.Add("node_groups", fmt.Sprintf("there are %d node groups", len(c.NodeGroups)),
			fmt.Sprintf("list 1 to %d", MaxGroups))
		return problems
	}
	names := c.GroupNames()
	total := 0
	for i, group := range c.NodeGroups {
		path := GroupPath(i)
		CheckName(&problems, path+".name", group.Name)
		if slices.Contains(names[:i], group.Name) {
			problems.Add(path+".name",
				"another group is already called "+problem.Quote(group.Name), "rename one of them")
		}
		if group.AntiAffinityGroup != "" {
			CheckName(&problems, path+".anti_affinity_group", group.AntiAffinityGroup)
		}
		host.CheckLabels(&problems, path+".host_labels", group.HostLabels)
		if len(group.Instances) > 0 {
			problems.Add(path+".instances", "instances are made by Caravan", "leave them out")
		}
		checkRange(&problems, path+".volumes_per_node", group.VolumesPerNode, 0, MaxVolumes)
		checkRange(&problems, path+".volumes_size", group.VolumesSize, 0, maxSize)
		if CheckCount(&problems, path+".count", group.Count) {
			total += group.Count
		}
	}
	if total > MaxNodes {
		problems.Add("node_groups", fmt.Sprintf("the groups add up to %d nodes", total),
			fmt.Sprintf("use at most %d in one cluster", MaxNodes))
	}
	return problems
}
