kind: NodeGroupTemplate
name: zookeeper-default-server
plugin_name: zookeeper
plugin_version: "3.8"
node_processes: [zookeeper]
---
kind: NodeGroupTemplate
name: zookeeper-default-observer
plugin_name: zookeeper
plugin_version: "3.8"
node_processes: [zookeeper]
node_configs:
  zookeeper: {peerType: observer}
---
kind: ClusterTemplate
name: zookeeper-default
description: Three voters, and a group for observers
plugin_name: zookeeper
plugin_version: "3.8"
node_groups:
  - {name: server, count: 3, node_group_template: zookeeper-default-server}
  - {name: observer, count: 0, node_group_template: zookeeper-default-observer}
