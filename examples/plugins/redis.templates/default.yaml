kind: ClusterTemplate
name: redis-default
description: A primary and two replicas
plugin_name: redis
plugin_version: "7"
node_groups:
  - {name: primary, node_processes: [primary], count: 1}
  - {name: replica, node_processes: [replica], count: 2}
