# Follows host.sh, and defines kill_pods. That ends what is in the pods' cgroups, and containerd's helpers for them.

pod_processes() {
	for top in /sys/fs/cgroup /sys/fs/cgroup/memory; do
		find $top/kubepods $top/kubepods.slice -name cgroup.procs -exec cat {} + 2>/dev/null || true
	done | awk '$1 > 1'
}

# A helper works in its pod's directory, and has the environment of this node's containerd.
helper_processes() {
	find /proc -mindepth 2 -maxdepth 2 -name cwd -lname "$run/containerd/*" 2>/dev/null | cut -d / -f 3 | while read -r pid; do
		if grep -qzx "CONTAINERD_ADDRESS=$run/containerd.sock" "/proc/$pid/environ" 2>/dev/null; then
			echo "$pid"
		fi
	done
}

kill_pods() {
	for _ in $(seq 300); do
		left=$(pod_processes && helper_processes)
		[ -n "$left" ] || return 0
		echo "$left" | xargs kill -KILL 2>/dev/null || true
		sleep 0.1
	done
	echo "these processes of pods do not end: $left"
	return 1
}
