# Usage: system.sh apply | undo
# Puts the cluster's own objects, and its nodes' labels and taints, in force. A ConfigMap records what is.
. lib/kubernetes/admin.sh
wanted=etc/kubernetes/admin/system
former=var/kubernetes-former

apply() {
	kubectl apply --server-side --force-conflicts --field-manager caravan "$@"
}

# change_objects FROM TO
change_objects() {
	kept=$(apply -f "$2/objects" -o name)
	if [ -s "$1/objects" ] && ! cmp -s "$1/objects" "$2/objects"; then
		had=$(kubectl get -f "$1/objects" --ignore-not-found -o name)
		printf '%s\n' "$had" | grep -vxF "$kept" | xargs -r kubectl delete --namespace kube-system
	fi
}

# change_marks FROM TO. Each line of theirs has a selector, label or taint, and what kubectl takes to remove and to add it.
change_marks() {
	while read -r nodes verb _ addition; do
		kubectl "$verb" nodes --selector "$nodes" --overwrite "$addition"
	done <"$2/marks"
	while read -r nodes verb removal _; do
		if cut -d ' ' -f 1-3 "$2/marks" | grep -qxF "$nodes $verb $removal"; then
			continue
		fi
		said=$(kubectl "$verb" nodes --selector "$nodes" "$removal" 2>&1) || case $said in
		*"not found"*) ;;
		*) echo "$said" >&2 && exit 1 ;;
		esac
	done <"$1/marks"
}

change() {
	change_objects "$1" "$2"
	change_marks "$1" "$2" >/dev/null
	kubectl create configmap caravan --namespace kube-system --from-file "$2" --dry-run=client -o json | apply -f - >/dev/null
}

save_former() {
	rm -rf $former $former.next
	mkdir $former.next
	record=$(kubectl get configmap caravan --namespace kube-system --ignore-not-found -o name)
	for file in objects marks digest; do
		if [ -n "$record" ]; then
			kubectl get configmap caravan --namespace kube-system -o "jsonpath={.data.$file}"
		fi >$former.next/$file
	done
	mv $former.next $former
}

case $1 in
apply)
	save_former
	change $former $wanted
	# No pod can be made before this is there.
	eventually 120 kubectl get serviceaccount default --namespace default
	;;
undo)
	if [ -s $former/objects ]; then
		change $wanted $former
	fi
	;;
esac
