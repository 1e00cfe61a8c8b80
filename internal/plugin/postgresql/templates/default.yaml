kind: NodeGroupTemplate
name: postgresql-default-member
plugin_name: postgresql
plugin_version: "15"
node_processes: [postgresql, etcd]
---
kind: ClusterTemplate
name: postgresql-default
description: A primary and two replicas, one of them synchronous
plugin_name: postgresql
plugin_version: "15"
node_groups:
  - {name: member, count: 3, node_group_template: postgresql-default-member}
