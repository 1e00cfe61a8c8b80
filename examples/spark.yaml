# The plugin adds the master.
name: compute
plugin_name: spark
plugin_version: "4.1"
node_groups:
  - {name: worker, node_processes: [worker], count: 2, flavor: m1.small}
