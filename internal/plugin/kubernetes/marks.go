package kubernetes

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

// groupLabel is on each node's object from its start, and tells the cluster's own nodes from any others.
const groupLabel = "caravan/group"

const rolePrefix = "node-role.kubernetes.io/"

const wordPattern = `[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?`

var (
	labelKey   = regexp.MustCompile(`^(` + domainPattern + `/)?` + wordPattern + `$`)
	labelValue = regexp.MustCompile(`^(` + wordPattern + `)?$`)
)

func checkLabel(key, value string) (cause, fix string) {
	const word = "up to 63 letters, digits and . _ -, with a letter or digit at each end"
	switch {
	case !labelKey.MatchString(key):
		return "Kubernetes takes no such key", "use NAME or DOMAIN/NAME, where NAME has " + word
	case !labelValue.MatchString(value):
		return "Kubernetes takes no such value", "use " + word
	}
	return "", ""
}

// splitTaint reads EFFECT or VALUE:EFFECT.
func splitTaint(text string) (value, effect string) {
	value, effect, hasValue := strings.Cut(text, ":")
	if !hasValue {
		return "", text
	}
	return value, effect
}

func checkTaint(key, text string) (cause, fix string) {
	value, effect := splitTaint(text)
	if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
		return "expected EFFECT or VALUE:EFFECT", "use the effect NoSchedule, PreferNoSchedule or NoExecute"
	}
	return checkLabel(key, value)
}

// mark is a label or a taint, as kubectl is told to add it and to remove it.
type mark struct{ verb, add, remove string }

func labelsOf(call *plugin.Call, group *cluster.NodeGroup) (marks []mark) {
	labels := call.SettingsOf(group, labelsTarget).Without()
	for _, role := range []string{controlPlane, worker} {
		if group.Runs(role) {
			labels.Set(rolePrefix+role, "")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		marks = append(marks, mark{verb: "label", add: key + "=" + labels.Text(key), remove: key + "-"})
	}
	return marks
}

func taintsOf(call *plugin.Call, group *cluster.NodeGroup) (marks []mark) {
	taints := call.SettingsOf(group, taintsTarget).Without()
	if !group.Runs(worker) {
		taints.Set(rolePrefix+controlPlane, "NoSchedule")
	}
	for _, key := range slices.Sorted(maps.Keys(taints)) {
		value, effect := splitTaint(taints.Text(key))
		marks = append(marks, mark{verb: "taint", add: key + "=" + value + ":" + effect, remove: key + ":" + effect + "-"})
	}
	return marks
}

// marksFile has a line for each mark of each group, which system.sh reads.
func marksFile(call *plugin.Call) string {
	var text strings.Builder
	for _, group := range call.Cluster.NodeGroups {
		if !group.Runs(kubelet) || group.Count == 0 {
			continue
		}
		for _, m := range slices.Concat(labelsOf(call, &group), taintsOf(call, &group)) {
			fmt.Fprintf(&text, "%s=%s %s %s %s\n", groupLabel, group.Name, m.verb, m.remove, m.add)
		}
	}
	return text.String()
}
