kind: ClusterTemplate
name: bare-default
description: Three empty nodes
plugin_name: bare
plugin_version: "1"
node_groups:
  - {name: node, count: 3}
