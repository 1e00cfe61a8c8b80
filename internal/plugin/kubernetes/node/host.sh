# Begins the scripts that run as root on a host with a kubelet.
set -eu
PATH=$PATH:/usr/sbin:/sbin
run=/run/caravan-kubernetes
kubelet_dir=/var/lib/kubelet
# While this is there, the host's pods, mounts and rules of Kubernetes are Caravan's to remove.
claim=$kubelet_dir/caravan-node

claim_host() {
	mkdir -p $run
	[ ! -e $claim ] || return 0
	mkdir -p $kubelet_dir
	if [ -e $kubelet_dir/pods ]; then
		echo "$kubelet_dir is another kubelet's; take that off this host first"
		exit 1
	fi
	# The kubelet may mount its directory on itself.
	if mountpoint -q $kubelet_dir; then
		echo mounted >$claim
	else
		echo plain >$claim
	fi
}
