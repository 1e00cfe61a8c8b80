package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
)

// The answers in this file are those of etcd 3.6.17, ZooKeeper 3.8.0 and Spark 4.1, cut to the parts that are read.

type observations = map[string]plugin.Observation

// observe has a plugin judge a cluster with one node for each process: n1 at 192.0.2.1, and so on.
func observe(t *testing.T, name string, seen observations, processes ...string) plugin.Facts {
	software := softwareOf(t, name)
	c := cluster.Cluster{Name: "c", PluginName: name, PluginVersion: software.Versions[0]}
	for i, process := range processes {
		node := cluster.Instance{Name: fmt.Sprint("n", i+1), Number: i + 1, IP: fmt.Sprint("192.0.2.", i+1)}
		group := cluster.NodeGroup{Name: node.Name, NodeProcesses: []string{process}, Count: 1, Instances: []cluster.Instance{node}}
		c.NodeGroups = append(c.NodeGroups, group)
	}
	facts, err := software.Observe(t.Context(), &plugin.Call{Cluster: c, Observations: seen})
	require.NoError(t, err)
	return facts
}

// faults lists the checks that are not green.
func faults(facts plugin.Facts) string {
	var found []string
	for _, check := range facts.Checks {
		if check.Status != plugin.Green {
			found = append(found, check.Name+" "+check.Status)
		}
	}
	return strings.Join(found, ", ")
}

const (
	etcdMember1 = `{"id":1195636173760148977,"peerURLs":["http://192.0.2.1:2380"],"name":"n1","clientURLs":["http://192.0.2.1:2379"]}`
	etcdMember2 = `{"id":985275539799473767,"peerURLs":["http://192.0.2.2:2380"],"name":"n2","clientURLs":["http://192.0.2.2:2379"]}`
	etcdMetrics = `# HELP etcd_server_is_leader Whether or not this member is a leader. 1 if is, 0 otherwise.
etcd_mvcc_db_total_size_in_bytes 20480
etcd_mvcc_db_total_size_in_use_in_bytes 16384
etcd_network_active_peers{Local="%[1]s",Remote="%[2]s"} 1
etcd_server_id{server_id="%[1]s"} 1
etcd_server_is_leader %[3]d
etcd_server_quota_backend_bytes 2.147483648e+09
etcd_server_version{server_version="3.6.17"} 1
`
)

func healthyEtcd() observations {
	const id1, id2 = "1097c0c3e994b5f1", "dac66e21ba0fe67"
	member := func(metrics string) plugin.Observation {
		return plugin.Observation{Ready: true, Probes: map[string]string{
			"metrics": metrics, "health": `{"health":"true","reason":""}`, "members": "[" + etcdMember2 + "," + etcdMember1 + "]",
		}}
	}
	return observations{"n1": member(fmt.Sprintf(etcdMetrics, id1, id2, 1)), "n2": member(fmt.Sprintf(etcdMetrics, id2, id1, 0))}
}

func edit(seen observations, node, probe, old, replacement string) observations {
	seen[node].Probes[probe] = strings.Replace(seen[node].Probes[probe], old, replacement, 1)
	return seen
}

func without(seen observations, node string) observations {
	delete(seen, node)
	return seen
}

func TestEtcdsChecks(t *testing.T) {
	const noAlarm = `"true","reason":""`
	for _, c := range []struct {
		seen observations
		want string
	}{
		{healthyEtcd(), ""},
		{nil, "leader red, space yellow, alarms yellow"},
		{without(healthyEtcd(), "n1"), "leader yellow"},
		{edit(healthyEtcd(), "n2", "metrics", "is_leader 0", "is_leader 1"), "leader red"},
		{edit(healthyEtcd(), "n2", "metrics", "20480", "1.9e+09"), "space yellow"},
		{edit(healthyEtcd(), "n2", "metrics", "20480", "2.2e+09"), "space red"},
		{edit(healthyEtcd(), "n2", "health", noAlarm, `"false","reason":"ALARM NOSPACE"`), "alarms red"},
		{edit(healthyEtcd(), "n2", "health", noAlarm, `"false","reason":"ALARM CORRUPT"`), "alarms red"},
		{edit(healthyEtcd(), "n2", "members", ","+etcdMember1, ""), "split red"},
		{edit(healthyEtcd(), "n1", "login", "", "Error: etcdserver: user name is empty"), "login yellow"},
	} {
		assert.Equal(t, c.want, faults(observe(t, "etcd", c.seen, "etcd", "etcd")))
	}
}

func TestEtcdsOwnListOfMembers(t *testing.T) {
	members := func(seen observations) []plugin.Member { return observe(t, "etcd", seen, "etcd", "etcd").Members }
	first := plugin.Member{Node: "n1", Name: "n1", InTouch: true, Release: "3.6.17"}
	assert.Equal(t, []plugin.Member{{Node: "n2", Name: "n2", InTouch: true, Release: "3.6.17"}, first}, members(healthyEtcd()))
	assert.Equal(t, []plugin.Member{{Node: "n2", Name: "n2", InTouch: true}, first}, members(without(healthyEtcd(), "n2")),
		"only Caravan is cut off from it")

	alone := func() observations {
		return edit(without(healthyEtcd(), "n2"), "n1", "metrics", `dac66e21ba0fe67"} 1`, `dac66e21ba0fe67"} 0`)
	}
	assert.Equal(t, plugin.Member{Node: "n2", Name: "n2"}, members(alone())[0])
	assert.Equal(t, plugin.Member{Name: "n2"}, members(edit(alone(), "n1", "members", "192.0.2.2", "192.0.2.9"))[0], "a stranger")
	unstarted := edit(alone(), "n1", "members", `"name":"n2"`, `"isLearner":true`)
	assert.Equal(t, plugin.Member{Node: "n2", Name: "dac66e21ba0fe67", Learner: true}, members(unstarted)[0])
	assert.Empty(t, members(edit(alone(), "n1", "members", "[", "<html>")))
}

func TestEtcdsCountOfConnectionsIsNotTrustedOnceOneWasDropped(t *testing.T) {
	isInTouch := func(seen observations) bool {
		seen["n1"].Probes["metrics"] += `etcd_network_disconnected_peers_total{Local="1097c0c3e994b5f1",Remote="dac66e21ba0fe67"} 2`
		return observe(t, "etcd", seen, "etcd", "etcd").Members[0].InTouch
	}
	assert.True(t, isInTouch(healthyEtcd()))
	assert.False(t, isInTouch(without(healthyEtcd(), "n2")))
	assert.True(t, isInTouch(edit(without(healthyEtcd(), "n2"), "n1", "old member n2", "", `{"etcdserver":"3.6.17"}`)))
}

func healthyZooKeeper() observations {
	const config = `clientPort=2181
serverId=2
membership: 
server.1=192.0.2.1:2888:3888:participant;192.0.2.1:2181
server.2=192.0.2.2:2888:3888:participant;192.0.2.2:2181
version=100000000`
	server := func(mode string) plugin.Observation {
		answer := "Outstanding: 0\nZxid: 0x100000000\nMode: " + mode + "\nNode count: 5\n"
		return plugin.Observation{Ready: true, Probes: map[string]string{"srvr": answer, "conf": config}}
	}
	return observations{"n1": server("follower"), "n2": server("leader")}
}

func TestZooKeepersOwnView(t *testing.T) {
	view := func(seen observations) plugin.Facts { return observe(t, "zookeeper", seen, "zookeeper", "zookeeper") }
	healthy := view(healthyZooKeeper())
	assert.Empty(t, faults(healthy))
	assert.Equal(t, "n2", healthy.Leader)
	assert.Equal(t, []plugin.Member{{Node: "n1", Name: "server.1", InTouch: true}, {Node: "n2", Name: "server.2", InTouch: true}}, healthy.Members)

	assert.Equal(t, "leader red", faults(view(nil)))
	assert.Equal(t, "leader red", faults(view(edit(healthyZooKeeper(), "n1", "srvr", "follower", "leader"))))
	assert.Equal(t, "leader yellow", faults(view(without(healthyZooKeeper(), "n2"))))
	assert.False(t, view(without(healthyZooKeeper(), "n1")).Members[0].InTouch)

	reconfigured := view(edit(healthyZooKeeper(), "n2", "conf", "server.1=", "server.11="))
	assert.Equal(t, "ensemble yellow", faults(reconfigured))
	assert.True(t, reconfigured.Excludes("n1"))
	assert.Equal(t, "server.11", plugin.MemberNames(reconfigured.Strangers()))
}

func TestSparksOwnView(t *testing.T) {
	view := func(alive int, states ...string) plugin.Facts {
		var workers []string
		for i, state := range states {
			workers = append(workers, fmt.Sprintf(`{"host":"192.0.2.%d","port":34427,"cores":1,"memory":1536,"state":%q}`, i+2, state))
		}
		const answer = `{"url":"spark://192.0.2.1:7077","workers":[%s],"aliveworkers":%d,"cores":1,"memory":1536,"activeapps":[],"status":"ALIVE"}`
		master := plugin.Observation{Ready: true, Probes: map[string]string{"status": fmt.Sprintf(answer, strings.Join(workers, ","), alive)}}
		return observe(t, "spark", observations{"n1": master}, "master", "worker", "worker")
	}
	healthy := view(2, "ALIVE", "ALIVE")
	assert.Empty(t, faults(healthy))
	assert.Len(t, healthy.Members, 3)

	oneDead := view(1, "ALIVE", "DEAD")
	assert.Equal(t, plugin.Yellow, plugin.Worst(oneDead.Checks))
	assert.True(t, oneDead.Excludes("n3"))
	assert.Equal(t, plugin.Red, plugin.Worst(view(0, "DEAD", "DEAD").Checks))
	assert.Equal(t, plugin.Red, plugin.Worst(observe(t, "spark", nil, "master", "worker").Checks))
	assert.Equal(t, "192.0.2.4", plugin.MemberNames(view(2, "ALIVE", "DEAD", "ALIVE").Strangers()))
}

func TestEtcdRefusesAPasswordThatWouldBeCutShort(t *testing.T) {
	for settings, want := range map[[2]any]string{
		{true, "two words"}: "white space", {false, "pasted\n"}: "line break", {false, "two words"}: "", {true, `"$a:b'`}: "",
	} {
		c := cluster.Cluster{
			Name: "c", PluginName: "etcd", PluginVersion: "3.6",
			NodeGroups:     []cluster.NodeGroup{{Name: "m", NodeProcesses: []string{"etcd"}, Count: 1}},
			ClusterConfigs: cluster.Configs{"etcd": {"auth": document.ValueOf(settings[0]), "root-password": document.ValueOf(settings[1])}},
		}
		problems, err := softwareOf(t, "etcd").Validate(t.Context(), &plugin.Call{Cluster: c})
		require.NoError(t, err)
		if want == "" {
			assert.Empty(t, problems)
		} else {
			assert.ErrorContains(t, problems.Err(), want)
		}
	}
}
