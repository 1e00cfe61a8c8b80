# Three members, each in a rack of its own, on hosts of the inventory's group etcd.
name: db
plugin_name: etcd
plugin_version: "3.6"
provider: ssh
failure_domain: rack
node_groups:
  - name: member
    node_processes: [etcd]
    count: 3
    anti_affinity_group: members
    host_labels: {group/etcd: true}
