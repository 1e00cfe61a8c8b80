# Needs the packages postgresql, patroni and python3-etcd on the nodes, and an image with the tags etcd and 3.6.
name: db
plugin_name: postgresql
plugin_version: "15"
node_groups:
  - {name: member, node_processes: [postgresql, etcd], count: 3}
cluster_configs:
  postgresql: {max_connections: 200}
  users: {app: login}
  databases: {shop: app}
backup: {schedule: "30 3 * * *", keep: 7}
