package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/problem"
)

// What the plugin keeps in the cluster's extra.
const (
	// prefixKey holds where the API's objects are in etcd. Several clusters may share a linked one.
	prefixKey = "kubernetes_prefix"
	// restoredKey holds the time of the last restore.
	restoredKey = "kubernetes_restored"
	// rolesKey, followed by a group's name, holds those of its processes that a running node cannot give up.
	rolesKey = "kubernetes_roles_"
)

// ConfigureCluster implements plugin.Plugin.
func (Plugin) ConfigureCluster(ctx context.Context, call *plugin.Call) (plugin.Layout, error) {
	if err := noteHistory(call); err != nil {
		return plugin.Layout{}, err
	}
	layout := plugin.Layout{
		Nodes: map[string]plugin.NodeState{},
		Sets: []plugin.Set{
			{Name: apiSet, Services: []string{apiServer}, BatchSize: 1},
			{Name: controllersSet, Services: []string{controllerManager, scheduler}, BatchSize: 1},
			{Name: worker, Services: []string{forwarder, containerd, podNetwork, kubelet, proxy}},
		},
		Certificates: certificates(call),
		Endpoints:    map[string]string{"api": publicURL(call), "servers": strings.Join(serverURLs(call), ",")},
		Credentials:  credentials(call),
		Try:          []string{"kubectl", "get", "nodes,namespaces"},
		ExecSet:      apiSet,
	}
	common := sharedOf(call)
	for node := range call.Cluster.Nodes() {
		if node.Group.Runs(controlPlane) || node.Group.Runs(kubelet) {
			layout.Nodes[node.Name] = stateOf(call, node, common)
		}
	}
	if call.Cluster.Count(etcd.Name) == 0 {
		return layout, nil
	}
	err := store().Configure(ctx, call, &layout)
	return layout, err
}

// StartCluster implements plugin.Plugin. Within a set, no node waits for another.
func (Plugin) StartCluster(context.Context, *plugin.Call) ([][]string, error) { return nil, nil }

func noteHistory(call *plugin.Call) error {
	if call.Cluster.Extra == nil {
		call.Cluster.Extra = cluster.Extra{}
	}
	extra := call.Cluster.Extra
	isNew := extra[prefixKey] == ""
	if isNew {
		extra[prefixKey] = document.ValueOf(newPrefix(call))
	}
	if call.Operation == plugin.Restore {
		extra[restoredKey] = document.ValueOf(call.Time)
	}
	if err := etcd.NoteStore(call, isNew); err != nil {
		return err
	}
	return noteRoles(call).Err()
}

func newPrefix(call *plugin.Call) string {
	if _, isLinked := call.Links[etcd.Name]; !isLinked {
		return "/registry"
	}
	founder := call.Cluster.Running(controlPlane)[0]
	return fmt.Sprintf("/kubernetes/%s-%.8s", call.Cluster.Name, protocol.Digest([]byte(founder.ID)))
}

// noteRoles refuses to take a node's kubelet or its etcd away in place: only a node that leaves is drained and removed.
func noteRoles(call *plugin.Call) (problems problem.List) {
	noted := call.Cluster.Extra
	next := cluster.Extra{}
	for key, value := range noted {
		if !strings.HasPrefix(key, rolesKey) {
			next[key] = value
		}
	}
	for i, group := range call.Cluster.NodeGroups {
		if group.Count == 0 {
			continue
		}
		for _, process := range strings.Fields(noted[rolesKey+group.Name].Text()) {
			if !group.Runs(process) {
				problems.Add(cluster.GroupPath(i)+".node_processes", "running nodes cannot give up their "+process,
					"give the group another name, so that new nodes take their place")
			}
		}
		lasting := slices.DeleteFunc([]string{etcd.Name, kubelet}, func(process string) bool { return !group.Runs(process) })
		next[rolesKey+group.Name] = document.ValueOf(strings.Join(lasting, " "))
	}
	call.Cluster.Extra = next
	return problems
}

// shared is what is worked out once for all nodes.
type shared struct {
	store      etcd.Store
	forwarding string
	system     system
}

func sharedOf(call *plugin.Call) shared {
	return shared{store: etcd.StoreOf(call), forwarding: forwarding(call), system: systemOf(call)}
}

func stateOf(call *plugin.Call, node cluster.Node, common shared) plugin.NodeState {
	m := &member{call: call, Node: node, shared: common}
	m.state.Env.Vars = map[string]string{"KUBECACHEDIR": m.inRoot("cache/kubectl")}
	for _, dir := range releaseDirs() {
		m.state.Env.Path = append(m.state.Env.Path, m.inRoot(dir))
	}
	m.addScripts("launch.sh")
	preflight := []string{"sh", "-c", scriptText("checks/version.sh"), "version.sh", call.Cluster.PluginVersion}
	if node.Group.Runs(controlPlane) {
		m.addControlPlane()
		preflight = append(preflight, apiServer)
	}
	if node.Group.Runs(kubelet) {
		m.addWorker()
		preflight = append(preflight, kubelet)
	}
	m.state.Preflight = &protocol.Command{Args: preflight}
	return m.state
}
