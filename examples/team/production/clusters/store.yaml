name: store
template: team-etcd
is_protected: true
policy:
  require_approval: true
  approvers: [on-call]
  exempt: [healing]
