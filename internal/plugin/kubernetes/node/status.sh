# Prints what the API has of the cluster's own nodes and objects. Nothing in it changes while all is well.
. lib/kubernetes/admin.sh
ready='{.status.conditions[?(@.type=="Ready")].status}'
kubectl get nodes --request-timeout 4s --selector caravan/group \
	-o jsonpath='{range .items[*]}Node,{.metadata.name},{.status.nodeInfo.kubeletVersion},'"$ready"',{.spec.unschedulable}{"\n"}{end}'
kubectl get configmap/caravan deployment/coredns --request-timeout 3s --namespace kube-system --ignore-not-found \
	-o jsonpath='{range .items[*]}{.kind},{.data.digest}{.status.availableReplicas}{"\n"}{end}'
echo end
