package postgresql

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/problem"
)

// spareSenders are for a backup, and for a replica that is being copied.
const spareSenders = 2

// maxNodeName is what PostgreSQL keeps of the name of a slot.
const maxNodeName = 63

var (
	parameterName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	walKeepSize   = regexp.MustCompile(`^(\d{1,9}) ?(MB|GB|TB|)$`)
)

// ValidateCluster implements plugin.Validator.
func (p Plugin) ValidateCluster(ctx context.Context, call *plugin.Call) (problems problem.List, err error) {
	if call.Cluster.Count(etcd.Name) > 0 {
		problems, err = etcd.Part{}.Validate(ctx, call)
	}
	if asked := call.Cluster.Unprivileged; asked != nil && !*asked {
		problems.Add("unprivileged", "PostgreSQL does not run as root", "remove the field")
	}
	problems = append(problems, etcd.CheckStore(call, "Patroni")...)
	return slices.Concat(problems, checkNodes(call), checkPatroni(call), p.checkNames(call), checkCatalog(call)), err
}

func checkNodes(call *plugin.Call) (problems problem.List) {
	count := call.Cluster.Count(name)
	if count == 0 {
		problems.Add("node_groups", "no node runs the process postgresql", "use 3, which is usual")
	}
	for _, setting := range []string{"max_wal_senders", "max_replication_slots"} {
		if least := int64(count - 1 + spareSenders); call.ClusterSettings(name).Int(setting) < least {
			problems.Add("cluster_configs.postgresql."+setting, fmt.Sprintf("it is too small for %d nodes", count),
				fmt.Sprintf("use %d or more", least))
		}
	}
	for i, group := range call.Cluster.NodeGroups {
		if group.Runs(name) && len(call.Cluster.Name+"-"+group.Name+"-0000") > maxNodeName {
			problems.Add(cluster.GroupPath(i)+".name", "the nodes' names would be too long for their slots", "use a shorter one")
		}
	}
	return problems
}

func checkPatroni(call *plugin.Call) (problems problem.List) {
	patroni, postgres := call.ClusterSettings(patroniTarget), call.ClusterSettings(name)
	if least := patroni.Int("loop_wait") + 2*patroni.Int("retry_timeout"); patroni.Int("ttl") < least {
		problems.Add("cluster_configs.patroni.ttl", "a primary that is cut off could not step down before another takes over",
			fmt.Sprintf("use %d or more, which is loop_wait and twice retry_timeout", least))
	}
	if patroni.Text("synchronous") == synchronousStrict && call.Cluster.Count(name) == 1 {
		problems.Add("cluster_configs.patroni.synchronous", "with one node, strict would let no write through", "add a node, or use on")
	}
	ports := []int64{patroni.Int("port")}
	if store := call.ClusterSettings(etcd.Name); call.Cluster.Count(etcd.Name) > 0 {
		ports = append(ports, store.Int("client-port"), store.Int("peer-port"), store.Int("metrics-port"))
	}
	if slices.Contains(ports, postgres.Int("port")) || slices.Contains(ports[1:], ports[0]) {
		problems.Add("cluster_configs", "PostgreSQL, Patroni and etcd do not each have ports of their own", "choose others")
	}
	if !isWALKeepSize(postgres.Text("wal_keep_size")) {
		problems.Add("cluster_configs.postgresql.wal_keep_size", "Patroni would ignore it", "write 16MB or more, in MB, GB or TB")
	}
	return problems
}

func isWALKeepSize(text string) bool {
	const leastMB = 16
	match := walKeepSize.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	number, _ := strconv.Atoi(match[1])
	return number >= leastMB || number > 0 && (match[2] == "GB" || match[2] == "TB")
}

// checkNames sees that no unlisted setting passes for another by its case, which PostgreSQL ignores.
func (p Plugin) checkNames(call *plugin.Call) (problems problem.List) {
	description := p.Describe()
	check := func(at string, configs cluster.Configs) {
		for _, setting := range slices.Sorted(maps.Keys(configs[name+".unlisted"])) {
			lower := strings.ToLower(setting)
			_, isListed := description.Key(name, lower)
			path := at + ".postgresql.unlisted." + setting
			switch {
			case !parameterName.MatchString(setting):
				problems.Add(path, "PostgreSQL has no setting with such a name", "use letters, digits, underscores and dots")
			case lower != setting && (isListed || description.Reserves(name, lower)):
				problems.Add(path, "this is the setting "+lower, "write it in lower case")
			}
		}
	}
	check("cluster_configs", call.Cluster.ClusterConfigs)
	for i, group := range call.Cluster.NodeGroups {
		check(cluster.GroupPath(i)+".node_configs", group.NodeConfigs)
	}
	return problems
}
