package spark

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/properties"
)

// Convert implements plugin.Converter for spark-defaults.conf. That file names no workers, so their number is a proposal.
func (p Plugin) Convert(_ context.Context, call *plugin.Call) ([]plugin.Note, error) {
	settings, err := properties.Parse(call.File)
	if err != nil {
		return nil, err
	}
	c := &plugin.Conversion{Rest: settings}
	first, _, _ := strings.Cut(c.Replace("spark.master", "Caravan starts the master; its port, if it has one, became "+masterPort), ",")
	if address, err := url.Parse(first); err == nil && address.Scheme == name && address.Port() != "" {
		c.Rest.Set(masterPort, address.Port())
	}
	for _, move := range [][2]string{{"spark.master.ui.port", masterUIPort}, {"spark.worker.ui.port", workerUIPort}} {
		if port := c.Replace(move[0], "became "+move[1]); port != "" {
			c.Rest.Set(move[1], port)
		}
	}
	c.Replace("spark.authenticate.secret", "Caravan generates the secret; `caravan cluster credentials` fetches it")
	workers, err := strconv.Atoi(c.Rest.Text("spark.executor.instances"))
	if err != nil || workers < 1 {
		workers = 2
	}
	call.Cluster.NodeGroups = []cluster.NodeGroup{
		{Name: master, NodeProcesses: []string{master}, Count: 1},
		{Name: worker, NodeProcesses: []string{worker}, Count: workers},
	}
	return c.Finish(call, p.Describe(), name), nil
}
