# An addon that gives each etcd member a `backup` command, and takes a first snapshot:
#   caravan cluster exec backed-up -- backup
apiVersion: v1
kind: ConfigMap
metadata:
  name: etcd-backup
  labels:
    caravan.addon.script: "true"
data:
  etcd-backup: |
    #!/bin/sh
    set -eu
    mkdir -p bin backups
    cat >bin/backup <<'END'
    #!/bin/sh
    set -eu
    cd "$CARAVAN_NODE_ROOT/backups"
    etcdctl snapshot save "$(date -u +%Y%m%dT%H%M%S.%N).db"
    ls -r | tail -n +$((${KEEP} + 1)) | xargs -r rm --
    END
    chmod +x bin/backup
    backup
---
name: backed-up
plugin_name: etcd
plugin_version: "3.6"
node_groups:
  - {name: member, node_processes: [etcd], count: 3}
addons:
  - name: backup
    script: etcd-backup
    undo: rm -f bin/backup
    params: {KEEP: 5}
    block: true
