package spark

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"regexp"
	"strconv"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/image"
	"caravan/internal/plugin"
	"caravan/internal/plugin/properties"
	"caravan/internal/secret"
)

const (
	confDir     = "etc/spark"
	workDisk    = "data/spark/work"
	scratchDisk = "data/spark/scratch"
	pidFile     = "data/spark/worker.pid"
	statusProbe = "status"
	// startSeconds allows for a worker's back-off while it looks for a restarted master.
	startSeconds = 120
)

// masterOf returns the master's URL and that of its web UI.
func masterOf(call *plugin.Call) (url, ui string, err error) {
	masters := call.Cluster.Running(master)
	if len(masters) == 0 {
		return "", "", errors.New("the cluster has no master")
	}
	settings := call.ClusterSettings(name)
	url = "spark://" + net.JoinHostPort(masters[0].IP, settings.Text(masterPort))
	ui = "http://" + net.JoinHostPort(masters[0].IP, settings.Text(masterUIPort))
	return url, ui, nil
}

// ConfigureCluster implements plugin.Plugin.
func (Plugin) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	url, ui, err := masterOf(call)
	if err != nil {
		return plugin.Layout{}, err
	}
	shared := plugin.Settings{}
	shared.Set("spark.master", url)
	shared.Set("spark.authenticate", true)
	shared.Set("spark.authenticate.secret", secret.Password(name))
	shared.Set("spark.decommission.enabled", true)
	layout := plugin.Layout{
		Nodes:       map[string]plugin.NodeState{},
		Endpoints:   map[string]string{"master": url, "ui": ui},
		Try:         []string{"spark-sql", "-S", "-e", "SELECT count(*) FROM range(1000)"},
		Credentials: map[string]string{"spark-defaults.conf": properties.Format(shared)},
	}
	for node := range call.Cluster.Nodes() {
		layout.Nodes[node.Name] = nodeState(call, node, shared, ui)
	}
	return layout, nil
}

func nodeState(call *plugin.Call, node cluster.Node, shared plugin.Settings, ui string) plugin.NodeState {
	own := call.SettingsOf(node.Group, name)
	defaults := own.Without(masterPort, masterUIPort, workerUIPort, drainSeconds)
	maps.Copy(defaults, shared)
	// The REST server would take jobs without the secret.
	defaults.Set("spark.master.rest.enabled", false)
	state := plugin.NodeState{
		Disks: []string{workDisk, scratchDisk},
		Owns:  []string{path.Dir(pidFile)},
		Files: []plugin.File{plugin.NewFile(confDir+"/spark-defaults.conf", properties.Format(defaults)).Private()},
		Env: protocol.Environment{Path: append(plugin.Java().Path, "$SPARK_HOME/bin"), Vars: map[string]string{
			"SPARK_CONF_DIR":       path.Join(node.Root, confDir),
			"SPARK_LOCAL_DIRS":     path.Join(node.Root, scratchDisk),
			"SPARK_LOCAL_IP":       node.IP,
			"SPARK_LOCAL_HOSTNAME": node.IP,
			"SPARK_DAEMON_MEMORY":  fmt.Sprintf("%dm", daemonMiB),
		}},
	}
	if node.Group.Image != image.System {
		state.Env.Vars["SPARK_HOME"] = path.Join(node.Root, protocol.ImageDir)
	}
	if node.Group.Runs(master) {
		ready := protocol.Probe{HTTP: ui + "/json/", Expect: `"status"\s*:\s*"ALIVE"`, TimeoutSeconds: 5}
		state.Probes = map[string]protocol.Probe{statusProbe: ready}
		state.Services = append(state.Services, masterService(node, own, ready))
	}
	if node.Group.Runs(worker) {
		flavor := call.Flavors[node.Group.Flavor]
		state.Services = append(state.Services, workerService(node, flavor, own, shared.Text("spark.master"), ui))
	}
	state.Metrics = metricsPages(node, own)
	return state
}

func masterService(node cluster.Node, settings plugin.Settings, ready protocol.Probe) protocol.Service {
	return protocol.Service{
		Name:         master,
		StartSeconds: startSeconds,
		Ready:        &ready,
		Args: []string{
			"spark-class", "org.apache.spark.deploy.master.Master",
			"--host", node.IP, "--port", settings.Text(masterPort), "--webui-port", settings.Text(masterUIPort),
		},
	}
}

func workerService(
	node cluster.Node, flavor cluster.Flavor, settings plugin.Settings, masterURL, ui string,
) protocol.Service {
	// Only the master knows whether a worker has registered.
	// A restarted one's old entry stays, as DEAD, so host and state must be in one entry.
	registered := `"host"\s*:\s*"` + regexp.QuoteMeta(node.IP) + `"(?:[^{}]|\{[^{}]*\})*"state"\s*:\s*"ALIVE"`
	return protocol.Service{
		Name:         worker,
		StartSeconds: startSeconds,
		Ready:        &protocol.Probe{HTTP: ui + "/json/workers", Expect: registered, TimeoutSeconds: 5},
		Args: []string{
			"sh", "-c", `echo $$ >` + pidFile + `; exec "$@"`, worker,
			"spark-class", "org.apache.spark.deploy.worker.Worker",
			"--host", node.IP, "--webui-port", settings.Text(workerUIPort),
			"--cores", strconv.Itoa(flavor.VCPUs), "--memory", fmt.Sprintf("%dm", flavor.RAMMiB-daemonMiB),
			"--work-dir", path.Join(node.Root, workDisk), masterURL,
		},
	}
}
