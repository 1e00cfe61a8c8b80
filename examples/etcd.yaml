name: demo
plugin_name: etcd
plugin_version: "3.6"
cluster_configs:
  etcd:
    heartbeat-interval: 100
node_groups:
  - name: member
    node_processes: [etcd]
    count: 3
