# Follows host.sh and kill-pods.sh, and takes Kubernetes off the host.
[ -e "$claim" ] || exit 0
kubelet_dir=$(readlink -f "$kubelet_dir")

remove_cgroups() {
	if [ -d /run/systemd/system ]; then
		systemctl stop kubepods.slice 2>/dev/null || true
	fi
	for top in /sys/fs/cgroup /sys/fs/cgroup/*; do
		if mountpoint -q "$top"; then
			find "$top/kubepods" "$top/kubepods.slice" -depth -type d -exec rmdir {} + 2>/dev/null || true
		fi
	done
}

# our_mounts lists the deepest first.
our_mounts() {
	for dir in "$kubelet_dir" "$run" "$(readlink -m "$CARAVAN_NODE_ROOT/data/containerd")"; do
		awk -v dir="$dir/" 'index($2, dir) == 1 { print $2 }' /proc/self/mounts
	done | sort -r
}

# Users' volumes are mounted there, so nothing is deleted while a mount is left.
unmount() {
	our_mounts | while read -r mount; do
		umount -l "$(printf %b "$mount")" 2>/dev/null || true
	done
	if [ -n "$(our_mounts)" ]; then
		echo "cannot unmount $(our_mounts | head -n 1)"
		exit 1
	fi
}

remove_links() {
	for link in $(ip -o link show master caravan-pods 2>/dev/null | awk -F '[:@] *' '{ print $2 }') caravan-pods caravan-vxlan kube-ipvs0; do
		ip link delete dev "$link" 2>/dev/null || true
	done
}

# remove_rules iptables|ip6tables. The chains for host ports stay if another network of containers uses them.
remove_rules() {
	rules=$("$1-save" 2>/dev/null) || return 0
	chains='^(KUBE-|CNI-HOSTPORT-|CNI-DN-)'
	if printf '%s\n' "$rules" | grep -F 'dnat name:' | grep -qvF 'name: \"caravan\"'; then
		chains='^KUBE-'
	fi
	printf '%s\n' "$rules" | awk -v ours="$chains" '
		/^\*/ { print; deletions = "" }
		/^:/ && substr($1, 2) ~ ours { print $1 " - [0:0]"; deletions = deletions "-X " substr($1, 2) "\n" }
		/^-A/ && $2 !~ ours && ($NF ~ ours || /caravan-kubernetes|name: ."caravan."/) { sub(/^-A/, "-D"); print }
		/^COMMIT/ { print deletions "COMMIT" }' | "$1-restore" --wait --noflush
}

remove_files() {
	rm -rf "$run" /var/log/pods /var/log/containers /var/lib/cni/results/caravan-* /var/lib/cni/results/cni-loopback-*
	rmdir /var/lib/cni/results /var/lib/cni 2>/dev/null || true
	find "$kubelet_dir" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name caravan-node -exec rm -rf {} +
	if [ "$(cat "$claim")" = plain ] && mountpoint -q "$kubelet_dir"; then
		umount -l "$kubelet_dir"
	fi
	rm "$claim"
	rmdir /var/lib/kubelet 2>/dev/null || true
}

kill_pods
remove_cgroups
unmount
remove_links
remove_rules iptables
remove_rules ip6tables
for family in ip ip6; do
	nft delete table $family kube-proxy 2>/dev/null || true
done
remove_files
