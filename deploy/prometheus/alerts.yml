# Every worker gives the same series about clusters, so each rule takes their max and an alert fires once.
groups:
  - name: caravan-clusters
    interval: 2s
    rules:
      # Caravan has already waited to see that a colour holds.
      - alert: CaravanClusterRed
        expr: max by (project, cluster) (caravan_cluster_health{status="red"}) == 1
        labels: {severity: critical}
        annotations:
          summary: Cluster {{ $labels.cluster }} of project {{ $labels.project }} is red
          description: Run `caravan cluster show {{ $labels.cluster }}`.
      - alert: CaravanClusterYellow
        expr: max by (project, cluster) (caravan_cluster_health{status="yellow"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} of project {{ $labels.project }} is yellow
          description: Run `caravan cluster show {{ $labels.cluster }}`.
      # One worker that knows is enough. A cluster that is still being created has no health.
      - alert: CaravanClusterUnknown
        expr: |
          min by (project, cluster) (caravan_cluster_health{status="unknown"}) == 1
          and on (project, cluster) caravan_cluster_revision > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No worker can confirm the health of cluster {{ $labels.cluster }} of project {{ $labels.project }}
          description: See the workers' logs.
      - alert: CaravanChangeUnfinished
        expr: max by (project, cluster, status) (caravan_cluster_status{status=~"Degraded|Error"}) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A change has left cluster {{ $labels.cluster }} of project {{ $labels.project }} {{ $labels.status }}
          description: Run `caravan change show {{ $labels.cluster }}`.

  - name: caravan-nodes
    rules:
      - alert: CaravanNodeDown
        expr: max by (project, cluster, node) (caravan_node_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} of project {{ $labels.project }} does not answer
      - alert: CaravanServiceKeepsExiting
        expr: max by (project, cluster, node, service) (increase(caravan_service_exits_total[1h])) > 3.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.node }} of project {{ $labels.project }} keeps exiting"
          description: Run `caravan cluster logs {{ $labels.cluster }} --node {{ $labels.node }}`.
      - alert: CaravanDiskLow
        expr: max by (project, cluster, node, path) (caravan_node_disk_free_bytes / caravan_node_disk_size_bytes) < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }} on {{ $labels.node }} of project {{ $labels.project }} has {{ $value | humanizePercentage }} free"

  # What goes wrong with time alone.
  - name: caravan-ages
    rules:
      # The nodes' certificates may be shorter-lived than this. One that has not renewed itself in time turns its cluster yellow.
      - alert: CaravanCertificateExpiring
        expr: min by (project, cluster, holder) (caravan_certificate_expiry_timestamp_seconds{holder!="node"}) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.holder }} certificate of cluster {{ $labels.cluster }} of project {{ $labels.project }} ends within 30 days
      # Caravan judges the age by the cluster's own schedule.
      - alert: CaravanBackupOverdue
        expr: max by (project, cluster) (caravan_cluster_check{check="backup", status="yellow"}) == 1
        labels: {severity: warning}
        annotations:
          summary: A scheduled backup of cluster {{ $labels.cluster }} of project {{ $labels.project }} has failed or is overdue
          description: Run `caravan cluster backups {{ $labels.cluster }}`.
      - alert: CaravanAuthorityExpiring
        expr: min(caravan_ca_expiry_timestamp_seconds) - time() < 90 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate of Caravan's own CA ends within 90 days

  - name: caravan-workers
    rules:
      - alert: CaravanDown
        expr: absent(caravan_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Caravan worker can be scraped, so no cluster is being watched
      - alert: CaravanDependencyDown
        expr: caravan_dependency_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The worker {{ $labels.instance }} cannot reach {{ $labels.dependency }}
