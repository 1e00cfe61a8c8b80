kind: NodeGroupTemplate
name: spark-default-master
plugin_name: spark
plugin_version: "4.1"
node_processes: [master]
---
kind: NodeGroupTemplate
name: spark-default-worker
plugin_name: spark
plugin_version: "4.1"
node_processes: [worker]
---
kind: ClusterTemplate
name: spark-default
description: A master and two workers
plugin_name: spark
plugin_version: "4.1"
node_groups:
  - {name: master, count: 1, node_group_template: spark-default-master}
  - {name: worker, count: 2, node_group_template: spark-default-worker}
