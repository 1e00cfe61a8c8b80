kind: NodeGroupTemplate
name: etcd-default-member
plugin_name: etcd
plugin_version: "3.6"
node_processes: [etcd]
---
kind: ClusterTemplate
name: etcd-default
description: Three members
plugin_name: etcd
plugin_version: "3.6"
node_groups:
  - {name: member, count: 3, node_group_template: etcd-default-member}
