# The hardware of a host with systemd: its disk, cable and power button. It runs in a mount namespace of its own.
# Arguments: an empty directory, the host's name, a name for its cgroups, the script that boots it, and that script's arguments.
set -eu
disk=$1 name=$2 group=$3 boot=$4
shift 4

# The disk is memory that outlasts the host's boots, and goes with this process.
mount -t tmpfs -o mode=755 disk "$disk"
cd "$disk"
mkfifo button
exec 4</proc/self/ns/net 5<>button

# The host's cgroups are below the test's own, so it stays within the test's limits.
groups=()
while IFS=: read -r _ controllers path; do
	hierarchy=/sys/fs/cgroup/${controllers#name=}
	if [ -z "$controllers" ] && [ -d /sys/fs/cgroup/unified ]; then
		hierarchy=/sys/fs/cgroup/unified
	fi
	if [ -e "$hierarchy/cgroup.procs" ]; then
		groups+=("${hierarchy%/}${path%/}/$group")
	fi
done </proc/self/cgroup
printf '%s\n' "${groups[@]}" >cgroups

join_groups() {
	for dir in "${groups[@]}"; do
		mkdir "$dir"
		# A new cpuset of version 1 takes no process until it has processors and memory.
		if [ -e "$dir/cpuset.memory_migrate" ]; then
			cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
			cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
		fi
		echo "$BASHPID" >"$dir/cgroup.procs"
	done
}

# A cgroup stays busy until the kernel has finished with its last process.
remove_groups() {
	for dir in "${groups[@]}"; do
		for _ in {1..600}; do
			[ -d "$dir" ] || break
			find "$dir" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.05
		done
	done
}

host=
switch_off() {
	rm -f init
	[ -z "$host" ] || kill -KILL "$host" 2>/dev/null || true
	host=
	ip link delete dev "$name" 2>/dev/null || true
	remove_groups
}
trap switch_off EXIT
trap exit TERM

# Standard input ends when the test closes it or dies.
{ cat >/dev/null; kill -TERM $$; } <&0 &
echo powered
exec >>console 2>&1

while :; do
	(
		join_groups
		exec env --default-signal setpriv --pdeathsig KILL \
			unshare --net --mount --propagation private --uts --ipc --pid --cgroup --fork --kill-child \
			bash -c "$boot" boot "$name" "$@" 5<&-
	) </dev/null &
	host=$!
	status=0
	wait "$host" || status=$?
	host=
	switch_off
	# A PID namespace that asks for a reboot ends with SIGHUP.
	if [ "$status" != 129 ]; then
		touch off
		read -r _ <&5
	fi
done
