package spark

import (
	"context"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

const drainedFile = "var/spark-drained"

// drain decommissions a worker, which then takes no new tasks. Neither it nor the master says when the running ones
// have finished, so this watches its executors: the children that are not zombies.
const drain = `pid=$(cat ` + pidFile + `) deadline=$(($(date +%s) + $1))
echo "$pid" >` + drainedFile + `
grep -qa deploy.worker.Worker "/proc/$pid/cmdline" && kill -s PWR "$pid" || exit 0
while [ "$(date +%s)" -lt "$deadline" ]; do
	grep -qsE "^[0-9]+ \(.*\) [^Z] $pid " /proc/[0-9]*/stat || exit 0
	sleep 0.3
done
echo "executors were still running after $1 s"`

// revive ends a worker that has been decommissioned, which is the only way back. Its agent starts another.
const revive = `pid=$(cat ` + drainedFile + ` 2>/dev/null) || exit 0
if [ "$pid" = "$(cat ` + pidFile + `)" ] && grep -qa deploy.worker.Worker "/proc/$pid/cmdline"; then kill "$pid"; fi
rm ` + drainedFile

// AroundStop implements plugin.Stopper. A user's command may well stop nothing, so no worker is drained for that.
func (Plugin) AroundStop(_ context.Context, call *plugin.Call) (map[string]plugin.Around, error) {
	if call.Reason == plugin.ForCommand {
		return nil, nil
	}
	settings := call.ClusterSettings(name)
	const graceSeconds = 60
	action := &protocol.Action{
		Command: protocol.Command{
			Args:           []string{"sh", "-c", drain, "drain", settings.Text(drainSeconds)},
			TimeoutSeconds: float64(settings.Int(drainSeconds)) + graceSeconds,
			Repeatable:     true,
		},
		Undo: &protocol.Command{Args: []string{"sh", "-c", revive}, Repeatable: true},
	}
	around := map[string]plugin.Around{}
	for _, node := range call.Cluster.Running(worker) {
		if slices.Contains(call.Nodes, node.Name) {
			step := plugin.Step{Summary: "let the tasks on " + node.Name + " finish", Node: node.Name, Run: action}
			around[node.Name] = plugin.Around{Before: []plugin.Step{step}}
		}
	}
	return around, nil
}
