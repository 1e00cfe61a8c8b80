# Gives the node's containers half a minute to end, and then kills what is left.
. lib/kubernetes/host.sh
. lib/kubernetes/kill-pods.sh
[ -e "$claim" ] || exit 0

containers=$run/runc/k8s.io
if [ -d "$containers" ]; then
	for container in $(runc --root "$containers" list --quiet); do
		runc --root "$containers" kill "$container" TERM 2>/dev/null || true
	done
fi
for _ in $(seq 150); do
	[ -n "$(pod_processes)" ] || break
	sleep 0.2
done
kill_pods
