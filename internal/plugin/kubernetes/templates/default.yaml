kind: NodeGroupTemplate
name: kubernetes-default-control
plugin_name: kubernetes
plugin_version: "1.34"
node_processes: [etcd, control-plane]
---
kind: NodeGroupTemplate
name: kubernetes-default-worker
plugin_name: kubernetes
plugin_version: "1.34"
node_processes: [worker]
---
kind: ClusterTemplate
name: kubernetes-default
description: One control-plane node and two workers
plugin_name: kubernetes
plugin_version: "1.34"
node_groups:
  - {name: control, count: 1, node_group_template: kubernetes-default-control}
  - {name: worker, count: 2, node_group_template: kubernetes-default-worker}
---
kind: ClusterTemplate
name: kubernetes-ha
description: Three control-plane nodes and three workers
plugin_name: kubernetes
plugin_version: "1.34"
node_groups:
  - {name: control, count: 3, node_group_template: kubernetes-default-control}
  - {name: worker, count: 3, node_group_template: kubernetes-default-worker}
---
kind: ClusterTemplate
name: kubernetes-api
description: A control plane alone, which also runs on the local provider
plugin_name: kubernetes
plugin_version: "1.34"
node_groups:
  - {name: control, count: 1, node_group_template: kubernetes-default-control}
