package postgresql

import (
	"slices"

	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

// backupSteps takes a replica's only while there is no primary, since it may lack the last writes.
func backupSteps(call *plugin.Call) []plugin.Step {
	primary, err := healthyPrimary(call)
	if !runsPostgres(call, call.Node) || err == nil && call.Node != primary {
		return nil
	}
	return []plugin.Step{step(call.Node, "take a base backup", "backup")}
}

// restoreSteps replays the log beside the cluster that still serves, so a backup that does not work stops nothing.
func restoreSteps(call *plugin.Call) (steps []plugin.Step) {
	founder := founderOf(call)
	staged := plugin.Staged(dataDisk)
	steps = append(steps,
		withProgress(plugin.Step{Summary: "load the backup", Node: founder, Fetch: staged + "/backup.tar.gz"}, staged),
		withProgress(step(founder, "unpack and check the backup", "unpack"), staged),
	)
	if call.Until != "" {
		steps = append(steps, onAllServers(call, "archive the last writes", "flush")...)
		load := plugin.Step{Summary: "load the archived log", Node: founder, FetchArchive: staged + "/log"}
		steps = append(steps, withProgress(load, staged))
	}
	steps = append(steps, withProgress(step(founder, "replay the log", "replay", call.Until), staged))
	return append(steps, stopSteps(call)...)
}

func recoverSteps(call *plugin.Call) []plugin.Step {
	staged := plugin.Staged(dataDisk)
	return append(stopSteps(call),
		withProgress(step(call.Node, "copy the data of "+call.Node, "copy"), staged),
		withProgress(step(call.Node, "replay the log", "replay"), staged),
	)
}

// stopSteps also end a server whose Patroni was killed. It would go on with the old data, at the port of the new.
func stopSteps(call *plugin.Call) []plugin.Step {
	return append([]plugin.Step{stopFor(call)}, onAllServers(call, "make sure that no server runs", "fence")...)
}

// onAllServers is one stage, in which each server runs the same command.
func onAllServers(call *plugin.Call, summary, command string) (steps []plugin.Step) {
	for i, node := range call.Cluster.Running(name) {
		own := step(node.Name, summary, command)
		own.Together = i > 0
		steps = append(steps, own)
	}
	return steps
}

// stopFor lets the replicas join afterwards, which may take as long as the data is large. etcd starts empty.
func stopFor(call *plugin.Call) plugin.Step {
	founders := []string{founderOf(call)}
	for _, node := range call.Cluster.Running(etcd.Name) {
		if !node.Group.Runs(name) && !slices.Contains(founders, node.Name) {
			founders = append(founders, node.Name)
		}
	}
	return plugin.Step{Summary: "stop", Stop: &plugin.Stop{Founders: founders, Disks: []string{dataDisk, etcd.Disk}}}
}
