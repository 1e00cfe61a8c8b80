kind: ClusterTemplate
name: team-etcd
plugin_name: etcd
plugin_version: "3.6"
provider: ssh
cluster_configs:
  etcd: {log-level: info}
node_groups:
  - {name: member, node_processes: [etcd], count: 3}
