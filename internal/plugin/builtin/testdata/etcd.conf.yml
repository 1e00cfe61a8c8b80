# One member of a three-member cluster.
name: alpha
data-dir: /var/lib/etcd
wal-dir:
listen-client-urls: https://10.0.0.1:12379,https://127.0.0.1:12379
listen-peer-urls: https://10.0.0.1:12380
advertise-client-urls: https://10.0.0.1:12379
initial-cluster: alpha=https://10.0.0.1:12380,beta=https://10.0.0.2:12380,gamma=https://10.0.0.3:12380
initial-cluster-state: new

max-request-bytes: 4096
quota-backend-bytes: 0
auto-compaction-retention: "1"
grpc-keepalive-min-time: 7000000000
cipher-suites: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]
log-outputs: [/var/log/etcd.log]
proxy: 'off'
client-transport-security:
  cert-file: /etc/etcd/alpha.pem
  key-file: /etc/etcd/alpha-key.pem
peer-transport-security:
  auto-tls: false
