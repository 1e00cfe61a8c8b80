package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"caravan/internal/plugin"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// heading is what all of a cluster's pages begin with.
type heading struct {
	service.Standing
	Tab     string
	Tabs    []string
	MayPlan bool
}

// MayOperate reports whether to offer what needs running nodes.
func (h heading) MayOperate() bool { return h.MayPlan && isUp(h.Standing) }

func isUp(s service.Standing) bool { return s.Revision > 0 && s.Status != wire.StatusStopped }

// onCluster makes one of a cluster's pages. Fill adds the values that are the page's own.
func (v *visit) onCluster(tab string, every time.Duration, fill func(service.Standing, data) error) (page, error) {
	standing, err := v.Clusters.Glance(v.ctx, v.who, v.name())
	if err != nil {
		return page{}, err
	}
	tabs := []string{"overview", "nodes", "health", "logs", "changes", "settings", "revisions", "backups", "jobs", "scripts", "operations"}
	values := data{"Cluster": heading{Standing: standing, Tab: tab, Tabs: tabs, MayPlan: v.has(wire.RolePlanner)}}
	return page{template: "cluster_" + tab, section: "fleet", title: v.name() + " · " + tab, every: every, data: values}, fill(standing, values)
}

// software describes a cluster's plugin. One that cannot be loaded has nothing, and the cluster is still shown.
func (v *visit) software(name string) plugin.Description {
	description, _ := v.Plugins.Show(v.ctx, name)
	return description
}

// checkHistory is a check with the times at which it was not green, newest first.
type checkHistory struct {
	plugin.Check
	Earlier []finding
}

type finding struct {
	Time time.Time
	plugin.Check
}

func (v *visit) health() (page, error) {
	return v.onCluster("health", regularly, func(standing service.Standing, values data) error {
		const findingsShown = 10
		transitions := slices.Clone(standing.Transitions)
		slices.Reverse(transitions)
		var checks []checkHistory
		for _, check := range worstFirst(standing.Glance.Graded.Checks) {
			history := checkHistory{Check: check}
			for _, transition := range transitions {
				at := slices.IndexFunc(transition.Checks, func(earlier plugin.Check) bool { return earlier.Name == check.Name })
				if at >= 0 && len(history.Earlier) < findingsShown {
					history.Earlier = append(history.Earlier, finding{Time: transition.Time, Check: transition.Checks[at]})
				}
			}
			checks = append(checks, history)
		}
		unwell := slices.DeleteFunc(slices.Clone(standing.Glance.Graded.Nodes), func(n wire.NodeHealth) bool { return n.Status == plugin.Green })
		values["Unwell"] = unwell[:min(len(unwell), findingsShown)]
		values["MoreUnwell"] = max(0, len(unwell)-findingsShown)
		values["Checks"] = checks
		values["Transitions"] = transitions
		return nil
	})
}

// calm is lowest for the colour that most needs a look.
func calm(colour string) int {
	return slices.Index(wire.HealthsWorstFirst(), cmp.Or(colour, wire.HealthUnknown))
}

func worstFirst(checks []plugin.Check) []plugin.Check {
	return slices.SortedStableFunc(slices.Values(checks), func(a, b plugin.Check) int { return calm(a.Status) - calm(b.Status) })
}

func (v *visit) logs() (page, error) {
	return v.onCluster("logs", regularly, func(standing service.Standing, values data) error {
		request := wire.FollowLogsRequest{Node: v.query("node"), Cursor: v.tail.cursor, Lines: max(2, 100/max(1, standing.NodeCount))}
		if request.Node != "" {
			request.Lines = 200
		}
		values["Node"] = request.Node
		if standing.Revision == 0 && len(standing.Pending) == 0 {
			return v.savedLogs(request, values)
		}
		news, err := v.Clusters.FollowLogs(v.ctx, v.who, v.name(), request)
		if err != nil {
			return err
		}
		v.tail.cursor = news.Cursor
		for _, entry := range news.Entries {
			v.tail.add(strings.TrimSpace(entry.Node+" "+entry.Log), cmp.Or(entry.Text, entry.Note), entry.Text == "")
		}
		values["Lines"] = v.tail.lines
		return nil
	})
}

// savedLogs are all that is left of a cluster whose creation was rolled back.
func (v *visit) savedLogs(request wire.FollowLogsRequest, values data) error {
	logs, err := v.Clusters.Logs(v.ctx, v.who, v.name(), request.Node, 100)
	var saved tail
	for _, log := range logs {
		saved.add(log.Node+" "+log.Name, log.Text, false)
	}
	values["Lines"] = saved.lines
	return err
}

func (v *visit) changes() (page, error) {
	return v.onCluster("changes", regularly, func(_ service.Standing, values data) error {
		all, err := v.Changes.List(v.ctx, v.who, v.name())
		slices.Reverse(all)
		values["Changes"], values["Pager"] = paged(v, all)
		return err
	})
}

func (v *visit) backups() (page, error) {
	return v.onCluster("backups", regularly, func(standing service.Standing, values data) error {
		all, err := v.Backups.List(v.ctx, v.who, v.name())
		slices.Reverse(all)
		_, hasBackups := v.software(standing.PluginName).Operation(plugin.Backup)
		values["Backups"], values["Pager"] = paged(v, all)
		values["HasBackups"] = hasBackups
		values["MayBackUp"] = hasBackups && isUp(standing) && v.who.MayChange(standing.Provider)
		return err
	})
}

func (v *visit) offerBackup() (page, error) {
	standing, err := v.Clusters.Glance(v.ctx, v.who, v.name())
	if err != nil {
		return page{}, err
	}
	values := data{"Name": v.name(), "MayRun": v.who.MayChange(standing.Provider)}
	return page{template: "back_up", section: "fleet", title: "Back up " + v.name(), data: values}, nil
}

func (v *visit) takeBackup() (page, error) {
	_, err := v.Backups.Take(v.ctx, v.who, v.name(), "")
	return v.goTo("clusters/" + v.name() + "/backups"), err
}

func (v *visit) scriptRuns() (page, error) {
	return v.onCluster("scripts", sometimes, func(_ service.Standing, values data) error {
		number, _ := strconv.ParseInt(v.query("change"), 10, 32)
		runs, err := v.Scripts.Logs(v.ctx, v.who, v.name(), number, "")
		isWell := func(run wire.ScriptLog) int {
			worstFirst := []string{wire.ScriptFailed, wire.ScriptUnknown, wire.ScriptNotRun, wire.ScriptSucceeded, wire.ScriptSkipped}
			return slices.Index(worstFirst, run.Status)
		}
		slices.SortStableFunc(runs, func(a, b wire.ScriptLog) int { return isWell(a) - isWell(b) })
		values["Runs"], values["Pager"] = paged(v, runs)
		values["Change"] = v.query("change")
		return err
	})
}

// offer is something that can be done to a cluster.
type offer struct{ Path, Title, Description string }

func (v *visit) operations() (page, error) {
	return v.onCluster("operations", sometimes, func(standing service.Standing, values data) error {
		software := v.software(standing.PluginName)
		var own, general []offer
		for _, operation := range software.Operations {
			if !operation.HasOwnCommand() && isUp(standing) {
				own = append(own, offer{"run/" + operation.Name, operation.Name, operation.Description})
			}
		}
		for _, action := range clusterActions() {
			if action.isOffered(standing, software) {
				general = append(general, offer{action.path, action.title, action.description})
			}
		}
		values["Own"], values["General"] = own, general
		return nil
	})
}
