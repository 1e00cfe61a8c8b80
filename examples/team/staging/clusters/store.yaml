name: store
template: team-etcd
node_groups:
  - {name: member, count: 1}
