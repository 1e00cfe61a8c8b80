// Package spark runs Apache Spark in standalone mode.
package spark

import (
	"context"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// name is the plugin and its config target.
const name = "spark"

// The processes, which are also the services.
const (
	master = "master"
	worker = "worker"
)

// Settings of the plugin's own, which do not go into spark-defaults.conf.
const (
	masterPort   = "master-port"
	masterUIPort = "master-ui-port"
	workerUIPort = "worker-ui-port"
	drainSeconds = "drain-seconds"
)

const (
	daemonMiB          = 512
	defaultExecutorMiB = 1024
	leastWorkerMiB     = daemonMiB + defaultExecutorMiB
	usualWorkers       = 2
)

// Plugin is the Spark plugin.
type Plugin struct{}

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	return plugin.Description{
		Name: name, Title: "Apache Spark, in standalone mode",
		Account:  name,
		Jobs:     jobKinds(),
		Versions: []string{"4.1"}, Processes: []string{master, worker},
		Example: []cluster.NodeGroup{{Name: worker, NodeProcesses: []string{worker}, Count: usualWorkers}},
		Needs: []plugin.Need{plugin.Java(), {Program: "bash", FromHost: true, Fix: "Spark's scripts need it"}, {
			Program: "spark-class", Path: []string{"$SPARK_HOME/bin"},
			Fix: "set SPARK_HOME for `caravan up`, or import Spark with `caravan image import FILE --name N --tag spark --tag 4.1`",
		}},
		Data:       []plugin.Data{{Process: master, Holds: plugin.NoData}, {Process: worker, Holds: plugin.NoData}},
		Operations: []plugin.Operation{{Name: plugin.Rotate, Description: "Restart all nodes at once, with a new secret", Offline: true}},
		Targets: []plugin.Target{{Name: name, Reserved: []string{
			"spark.master", "spark.home", "spark.authenticate", "spark.authenticate.secret*",
			"spark.decommission.enabled", "spark.master.rest.*", "spark.local.dir",
			"spark.driver.host", "spark.driver.bindAddress", "spark.master.ui.port", "spark.worker.ui.port",
		}}},
		Configs: []plugin.ConfigKey{
			plugin.Port(name, masterPort, 7077, "Port of the master"),
			plugin.Port(name, masterUIPort, 8080, "Port of the master's web UI"),
			plugin.Port(name, workerUIPort, 8081, "Port of each worker's web UI"),
			plugin.Number(name, drainSeconds, 300, 0, "How long a leaving worker's tasks get to finish").ClusterWide(),
			plugin.Text(name, "spark.executor.memory", "1g", "Memory of each executor"),
			plugin.Text(name, "spark.driver.memory", "1g", "Memory of a driver that is started on a node"),
			plugin.Number(name, "spark.sql.shuffle.partitions", 200, 1, "Partitions of a shuffle in Spark SQL"),
			plugin.Number(name, "spark.worker.timeout", 60, 1,
				"Seconds of silence after which the master drops a worker").ClusterWide(),
			plugin.Switch(name, "spark.worker.cleanup.enabled", true,
				"Delete the directories of applications that have ended"),
			plugin.Switch(name, "spark.ui.killEnabled", false,
				"Let anyone who reaches a web UI kill jobs and workers").ClusterWide(),
		},
	}
}

// ValidateCluster implements plugin.Validator.
func (Plugin) ValidateCluster(_ context.Context, call *plugin.Call) (problems problem.List, _ error) {
	masters := call.Cluster.Count(master)
	emptyMasterGroup := masters == 0 && hasMasterGroup(&call.Cluster)
	if masters > 1 || emptyMasterGroup {
		problems.Add("node_groups", fmt.Sprintf("%d nodes run the process master", masters),
			"use one, or leave its group out to have it added")
	}
	for i, group := range call.Cluster.NodeGroups {
		flavor := call.Flavors[group.Flavor]
		if group.Runs(worker) && flavor.RAMMiB < leastWorkerMiB {
			problems.Add(cluster.GroupPath(i)+".flavor",
				fmt.Sprintf("%s has %d MiB, too little for a worker and an executor", flavor.Name, flavor.RAMMiB),
				fmt.Sprintf("choose one with %d MiB or more", leastWorkerMiB))
		}
	}
	return append(problems, call.DistinctPorts(name, masterPort, masterUIPort, workerUIPort)...), nil
}

func hasMasterGroup(c *cluster.Cluster) bool {
	for _, group := range c.NodeGroups {
		if group.Runs(master) {
			return true
		}
	}
	return false
}

// UpdateInfra implements plugin.InfraUpdater. It adds a master if there is none, on the first group's image.
func (Plugin) UpdateInfra(_ context.Context, call *plugin.Call) error {
	call.FillImages()
	if c := &call.Cluster; !hasMasterGroup(c) {
		group := cluster.NodeGroup{
			Name:          master,
			NodeProcesses: []string{master},
			Count:         1,
			Image:         c.NodeGroups[0].Image,
		}
		for c.Group(group.Name) != nil {
			group.Name = name + "-" + group.Name
		}
		c.NodeGroups = append([]cluster.NodeGroup{group}, c.NodeGroups...)
	}
	return nil
}

// StartCluster implements plugin.Plugin.
func (Plugin) StartCluster(_ context.Context, call *plugin.Call) ([][]string, error) {
	return [][]string{cluster.Names(call.Cluster.Running(master))}, nil
}
