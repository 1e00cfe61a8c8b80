# Usage: nodes.sh forget|keep|cordon|uncordon NODE... | drain NODE MODE SECONDS
. lib/kubernetes/admin.sh

# Only a cordon with this annotation is Caravan's, and is lifted again.
cordon() {
	for node; do
		if [ "$(kubectl get node "$node" --ignore-not-found -o 'jsonpath={.kind}{.spec.unschedulable}')" = Node ]; then
			kubectl patch node "$node" -p '{"metadata": {"annotations": {"caravan/cordoned": "yes"}}, "spec": {"unschedulable": true}}'
		fi
	done
}

uncordon() {
	for node; do
		note=$(kubectl get node "$node" --ignore-not-found -o 'jsonpath={.metadata.annotations.caravan/cordoned}')
		if [ -n "$note" ]; then
			kubectl patch node "$node" -p '{"metadata": {"annotations": {"caravan/cordoned": null}}, "spec": {"unschedulable": null}}'
		fi
	done
}

drain() {
	node=$1 mode=$2 seconds=$3
	eventually 60 kubectl get --raw /readyz
	known=$(kubectl get node "$node" --ignore-not-found -o name)
	[ -n "$known" ] || return 0
	cordon "$node" >/dev/null
	set -- "$node" --ignore-daemonsets --delete-emptydir-data --timeout "${seconds}s"
	if [ "$mode" = force ]; then
		set -- "$@" --force --disable-eviction
	fi
	said=$(kubectl drain "$@" 2>&1) && return
	uncordon "$node" >/dev/null
	printf '%s\n' "$said" | grep -E '^(error|cannot)' | grep -v 'continuing command' | sort -u | cut -c 1-300 | tail -n 6
	echo "$node cannot be drained; mend what holds these pods, or see the settings drain.timeout and drain.mode"
	exit 1
}

# Left to Kubernetes, a removed node's pods would get their Services' traffic for another minute.
forget() {
	for node; do
		kubectl delete node "$node" --ignore-not-found
		kubectl delete pods --all-namespaces --field-selector "spec.nodeName=$node" --force --wait=false >/dev/null 2>&1
	done
}

keep() {
	all=$(kubectl get nodes --selector caravan/group -o name)
	for known in $all; do
		if ! printf 'node/%s\n' "$@" | grep -qxF "$known"; then
			forget "${known#node/}"
		fi
	done
}

verb=$1
shift
case $verb in
cordon | uncordon | drain | forget | keep) "$verb" "$@" ;;
esac
