name: scratch
plugin_name: bare
plugin_version: "1"
node_groups:
  - name: node
    count: 2
