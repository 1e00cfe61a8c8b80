name: zk
plugin_name: zookeeper
plugin_version: "3.8"
node_groups:
  - {name: server, node_processes: [zookeeper], count: 3}
  - name: observer
    node_processes: [zookeeper]
    count: 1
    node_configs:
      zookeeper: {peerType: observer}
