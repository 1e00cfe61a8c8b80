#!/bin/bash
# Makes a Kubernetes without Caravan, for the benchmark. It runs on each host, which has the programs and /opt/images.
# Usage: kubernetes-peers.sh NUMBER CONTROL_PLANE_ADDRESS STEP [ARG...]
set -eu
number=$1 api=$2
shift 2
address=$(ip -o -4 address show dev eth0 | awk '{ sub("/.*", "", $4); print $4 }')
pki=/opt/pki

start() {
	setsid -f "$@" </dev/null >"/var/log/$1.log" 2>&1
}

# runtime SYSTEMD_CGROUPS starts containerd, with a network for pods.
runtime() {
	mkdir -p /etc/containerd /etc/cni/net.d
	cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "caravan.test/pause:1"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni"}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = $1}}
END
	cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.$number.0/24"}}]}
END
	echo 1 >/proc/sys/net/ipv4/ip_forward
	start containerd
	until [ -S /run/containerd/containerd.sock ]; do sleep 0.05; done
}

load() {
	for image; do
		ctr -n k8s.io images import "/opt/images/$image.tar" >/dev/null
	done
}

kubelet_settings() {
	cat <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
END
}

new_key() {
	openssl ecparam -name prime256v1 -genkey -noout -out "$pki/$1.key"
}

# issue NAME SUBJECT makes a certificate and a kubeconfig.
issue() {
	new_key "$1"
	openssl req -x509 -new -key "$pki/$1.key" -subj "$2" -CA $pki/ca.crt -CAkey $pki/ca.key -out "$pki/$1.crt" \
		-addext basicConstraints=CA:FALSE -addext "subjectAltName=IP:$api"
	cat >"$pki/$1.conf" <<END
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: "https://$api:6443", certificate-authority: ca.crt}}]
users: [{name: c, user: {client-certificate: $1.crt, client-key: $1.key}}]
END
}

# plain_api NODE... also makes the certificates of all hosts.
plain_api() {
	mkdir $pki
	new_key ca
	new_key accounts
	openssl req -x509 -new -key $pki/ca.key -subj /CN=ca -out $pki/ca.crt
	issue admin /CN=admin/O=system:masters
	for component in kube-controller-manager kube-scheduler kube-proxy; do
		issue $component /CN=system:$component
	done
	for node; do
		issue "$node" "/CN=system:node:$node/O=system:nodes"
	done
	cat $pki/admin.crt $pki/admin.key >/opt/admin.pem
	start etcd --data-dir /var/lib/etcd
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$api" --service-cluster-ip-range 10.96.0.0/16 \
		--authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction --client-ca-file $pki/ca.crt \
		--tls-cert-file $pki/admin.crt --tls-private-key-file $pki/admin.key --service-account-issuer https://kubernetes.default.svc \
		--service-account-key-file $pki/accounts.key --service-account-signing-key-file $pki/accounts.key
}

plain_node() {
	runtime false
	load pause busybox coredns
	until curl -fsk "https://$api:6443/readyz" >/dev/null; do sleep 0.1; done
	if [ "$address" = "$api" ]; then
		start kube-controller-manager --kubeconfig $pki/kube-controller-manager.conf --use-service-account-credentials \
			--service-account-private-key-file $pki/accounts.key --root-ca-file $pki/ca.crt
		start kube-scheduler --kubeconfig $pki/kube-scheduler.conf
	fi
	kubelet_settings >/opt/kubelet.yaml
	start kubelet --config /opt/kubelet.yaml --kubeconfig "$pki/$(hostname).conf" --node-ip "$address"
	start kube-proxy --kubeconfig $pki/kube-proxy.conf --conntrack-max-per-core 0 --oom-score-adj 0
}

kubeadm_node() {
	runtime true
	cat >/etc/systemd/system/kubelet.service <<END
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \\
	--config=/var/lib/kubelet/config.yaml --node-ip $address \$KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=1
END
	load pause busybox coredns kube-proxy
	if [ "$address" = "$api" ]; then
		load etcd kube-apiserver kube-controller-manager kube-scheduler
	fi
}

# kubeadm_init prints the command by which the others join.
kubeadm_init() {
	cat - <(kubelet_settings) >/opt/kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $api}
nodeRegistration: {imagePullPolicy: Never}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
imageRepository: caravan.test
etcd: {local: {imageTag: 3.6.0-0}}
dns: {imageTag: v1}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
---
END
	kubeadm init --config /opt/kubeadm.yaml >/var/log/kubeadm.log
	awk '/client-(certificate|key)-data/ { print $2 | "base64 -d" }' /etc/kubernetes/admin.conf >/opt/admin.pem
	kubeadm token create --kubeconfig /etc/kubernetes/admin.conf --print-join-command
}

"$@"
