package postgresql

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

// What Observe finds for Finalize to mend.
const (
	catalogFinding  = "catalog"
	settingsFinding = "settings"
	// cutOffFinding is set when the primary's Patroni cannot reach etcd, and so cannot switch over.
	cutOffFinding = "cut-off"
)

// view is what the nodes that run PostgreSQL have said.
type view struct {
	call      *plugin.Call
	nodes     []cluster.Node
	statuses  map[string]status
	primaries []string
}

// Observe implements plugin.Observer.
func (Plugin) Observe(ctx context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	v := view{call: call, nodes: call.Cluster.Running(name), statuses: map[string]status{}}
	for _, node := range v.nodes {
		v.statuses[node.Name] = statusOf(call.Observations[node.Name].Probes[statusProbe])
		if v.statuses[node.Name].text("role") == "primary" {
			v.primaries = append(v.primaries, node.Name)
		}
	}
	facts.Checks = []plugin.Check{v.primaryCheck()}
	facts.Members = v.members()
	facts.Roles = v.roles()
	if len(v.primaries) == 1 {
		facts.Leader = v.primaries[0]
		facts.Findings = map[string]string{catalogFinding: v.missingFromCatalog(), settingsFinding: v.otherSettings()}
		if v.isCutOff(facts.Leader) {
			facts.Findings[cutOffFinding] = "yes"
		}
		facts.Checks = append(facts.Checks, v.replicationCheck(), v.synchronousCheck(), v.slotsCheck(), v.archiverCheck(),
			v.settingsCheck(facts.Findings), v.failoverCheck())
	}
	if call.Cluster.Count(etcd.Name) == 0 {
		return facts, nil
	}
	err := etcd.Part{}.Observe(ctx, call, &facts)
	return facts, err
}

// primary is empty unless exactly one node says that it is.
func (v view) primary() status {
	if len(v.primaries) != 1 {
		return nil
	}
	return v.statuses[v.primaries[0]]
}

func (v view) replicas() []string {
	return slices.DeleteFunc(cluster.Names(v.nodes), func(node string) bool { return slices.Contains(v.primaries, node) })
}

// isFollowed reports whether a replica streams from a node.
func (v view) isFollowed(node cluster.Node) bool {
	return slices.ContainsFunc(v.nodes, func(other cluster.Node) bool { return v.statuses[other.Name].text("follows") == node.IP })
}

func (v view) members() (members []plugin.Member) {
	if !slices.ContainsFunc(v.nodes, func(node cluster.Node) bool { return v.statuses[node.Name].text("role") != "" }) {
		return nil
	}
	for _, node := range v.nodes {
		members = append(members, plugin.Member{
			Node: node.Name, Set: name, Release: v.statuses[node.Name].text("release"),
			InTouch: v.isFollowed(node) || v.primary().standby(node.Name).streams,
		})
	}
	return members
}

func (v view) roles() map[string]string {
	roles := map[string]string{}
	for _, node := range v.nodes {
		switch role := v.statuses[node.Name].text("role"); {
		case v.primary().standby(node.Name).isSynchronous:
			roles[node.Name] = "synchronous standby"
		case role == "primary" || role == "replica":
			roles[node.Name] = role
		}
	}
	return roles
}

func (v view) primaryCheck() plugin.Check {
	check := plugin.Check{Name: "primary", Status: plugin.Red, Detail: "no node is the primary"}
	followed := slices.IndexFunc(v.nodes, v.isFollowed)
	switch {
	case len(v.primaries) > 1:
		check.Detail = strings.Join(v.primaries, " and ") + " are each a primary"
	case len(v.primaries) == 1 && v.hasSetting("default_transaction_read_only", "on"):
		check.Status = plugin.Yellow
		check.Detail = v.primaries[0] + " is the primary, and takes no writes: default_transaction_read_only is on"
	case len(v.primaries) == 1:
		check.Status = plugin.Green
		check.Detail = v.primaries[0] + " is the primary"
	case followed >= 0 && v.statuses[v.nodes[followed].Name].text("role") == "":
		check.Status = plugin.Yellow
		check.Detail = "a replica follows " + v.nodes[followed].Name + ", which Caravan cannot ask"
		if _, answers := v.call.Observations[v.nodes[followed].Name]; answers {
			check.Status = plugin.Red
			check.Detail = v.nodes[followed].Name + " is the primary, and lets no client in; all of its connections may be taken"
			check.MendedBy = "max_connections"
		}
	}
	return check
}

// verdict is green, unless there are findings.
func verdict(name, good string, findings []string) plugin.Check {
	if len(findings) == 0 {
		return plugin.Check{Name: name, Status: plugin.Green, Detail: good}
	}
	return plugin.Check{Name: name, Status: plugin.Yellow, Detail: strings.Join(findings, "; ")}
}

func (v view) replicationCheck() plugin.Check {
	var findings []string
	for _, replica := range v.replicas() {
		if standby := v.primary().standby(replica); !standby.streams {
			findings = append(findings, replica+" does not stream from the primary")
		} else if standby.lagMiB > 0 {
			findings = append(findings, fmt.Sprintf("%s lags by more than %d MiB", replica, standby.lagMiB))
		}
	}
	return verdict("replication", fmt.Sprintf("%d of %[1]d replicas stream, and lag by less than 64 MiB", len(v.replicas())), findings)
}

func (v view) synchronousCheck() plugin.Check {
	mode := v.call.ClusterSettings(patroniTarget).Text("synchronous")
	standby := slices.IndexFunc(v.replicas(), func(replica string) bool { return v.primary().standby(replica).isSynchronous })
	check := plugin.Check{Name: "synchronous", Status: plugin.Green}
	switch {
	case standby >= 0 && (v.hasSetting("synchronous_commit", "local") || v.hasSetting("synchronous_commit", "off")):
		check.Status = plugin.Yellow
		check.Detail = "commits do not wait for " + v.replicas()[standby] + ", because of the setting synchronous_commit"
	case standby >= 0:
		check.Detail = "each commit waits for " + v.replicas()[standby]
	case mode == synchronousOff || len(v.nodes) == 1:
		check.Detail = "commits wait for no replica, as none is asked for"
	case mode == synchronousStrict:
		check.Status = plugin.Red
		check.Detail = "no replica confirms commits, so writes wait"
		check.MendedBy = "synchronous"
	default:
		check.Status = plugin.Yellow
		check.Detail = "no replica confirms commits, so they are on the primary alone"
	}
	return check
}

// hasSetting asks the primary about one of those that status.sql lists.
func (v view) hasSetting(setting, value string) bool {
	return slices.ContainsFunc(v.primary()["setting"], func(words []string) bool { return slices.Equal(words, []string{setting, value}) })
}

// isCutOff reports whether PostgreSQL answers on a node whose Patroni cannot read its settings from etcd.
func (v view) isCutOff(node string) bool {
	return v.statuses[node].text("role") != "" && v.call.Observations[node].Probes[configProbe] == ""
}

func (v view) failoverCheck() plugin.Check {
	var findings []string
	if cutOff := slices.DeleteFunc(cluster.Names(v.nodes), func(node string) bool { return !v.isCutOff(node) }); len(cutOff) > 0 {
		findings = append(findings, "Patroni cannot reach etcd from "+strings.Join(cutOff, ", "))
	}
	return verdict("failover", "Patroni reaches etcd", findings)
}

func (v view) slotsCheck() plugin.Check {
	var findings []string
	for _, words := range v.primary()["slot"] {
		if len(words) != 4 {
			continue
		}
		slot, isActive, state, heldGiB := words[0], words[1] == "true", words[2], words[3]
		if state == "lost" {
			findings = append(findings, "slot "+slot+" has lost its log; for a replica, run the operation reinit")
		} else if !isActive && heldGiB != "0" {
			findings = append(findings, "slot "+slot+" is idle, and holds more than "+heldGiB+" GiB of log")
		}
	}
	return verdict("slots", "no idle slot holds 1 GiB of log", findings)
}

func (v view) archiverCheck() plugin.Check {
	var findings []string
	if v.primary().text("archiver") != "" {
		findings = append(findings, "PostgreSQL cannot put its log in "+archiveDisk+", so it piles up; see `caravan cluster logs`")
	}
	return verdict("archiver", "PostgreSQL hands its log over", findings)
}

func (v view) settingsCheck(found map[string]string) plugin.Check {
	var findings []string
	for _, finding := range []string{found[catalogFinding], found[settingsFinding]} {
		if finding != "" {
			findings = append(findings, finding+", which `caravan apply` mends")
		}
	}
	return verdict("settings", "they are in force", findings)
}

func (v view) missingFromCatalog() string {
	catalog := catalogOf(v.call.ClusterSettings)
	for _, user := range append(catalog.userNames(), superuser) {
		if !slices.Contains(v.primary().names("user"), user) {
			return "the user " + user + " cannot log in"
		}
	}
	for _, database := range catalog.databaseNames() {
		if !slices.Contains(v.primary().names("database"), database) {
			return "the database " + database + " is missing"
		}
	}
	return ""
}

// otherSettings says how what is in force differs from the cluster's file.
func (v view) otherSettings() string {
	var wanted, inForce map[string]any
	postgres := v.call.ClusterSettings(name)
	_ = json.Unmarshal([]byte(sharedConfig(postgres, v.call.ClusterSettings(patroniTarget))), &wanted)
	_ = json.Unmarshal([]byte(v.call.Observations[v.primaries[0]].Probes[configProbe]), &inForce)
	if inForce["pause"] == true {
		return "Patroni is paused, so nothing fails over"
	}
	if len(inForce) > 0 && !reflect.DeepEqual(wanted, inForce) {
		return "Patroni's settings in etcd have been edited"
	}
	shared := sharedParameters(postgres)
	for _, node := range v.nodes {
		pending := v.statuses[node.Name].names("pending")
		for _, words := range v.statuses[node.Name]["setting"] {
			if value, isShared := shared[words[0]]; isShared && value != words[len(words)-1] {
				pending = append(pending, words[0])
			}
		}
		if len(pending) > 0 {
			return node.Name + " needs a restart for " + pending[0]
		}
	}
	return ""
}
