# Starts kube-proxy once the API has this node, as it would wait longer for that by itself.
. lib/kubernetes/host.sh
claim_host
until [ -e "$run/kubelet-started" ] &&
	kubectl get node "$CARAVAN_NODE" --kubeconfig etc/kubernetes/kube-proxy/kubeconfig --request-timeout 5s >/dev/null 2>&1; do
	sleep 0.3
done
exec sh lib/kubernetes/launch.sh kube-proxy
