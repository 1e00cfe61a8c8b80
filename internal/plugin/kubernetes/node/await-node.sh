# Usage: await-node.sh Ready | registered
# Waits until the API has that of this node, from the kubelet that runs now.
. lib/kubernetes/host.sh
export KUBECONFIG=etc/kubernetes/kubelet/kubeconfig
wanted=$1
deadline=$(($(date +%s) + 180))

ask() {
	kubectl get "$1" "$CARAVAN_NODE" --namespace kube-node-lease --request-timeout 10s -o "jsonpath=$2" 2>&1
}

# is_recent TEXT passes if it begins with a time since the kubelet started.
is_recent() {
	digits=$(printf %.19s "$1" | tr -cd 0-9)
	[ "${digits:-0}" -ge "$(cat "$run/kubelet-started")" ]
}

is_there() {
	ready='.status.conditions[?(@.type=="Ready")]'
	state=$(ask node "{$ready.lastHeartbeatTime} {$ready.status} {$ready.message}") || return 1
	if [ "$wanted" = Ready ] && [ "$(echo "$state" | cut -d ' ' -f 2)" != True ]; then
		return 1
	fi
	# A kubelet that has no news only renews its lease.
	is_recent "$state" || is_recent "$(ask lease '{.spec.renewTime}')"
}

until is_there; do
	if [ "$(date +%s)" -ge $deadline ]; then
		echo "the node is not $wanted; the API has: $state"
		exit 1
	fi
	sleep 0.3
done
