# Usage: containerd.sh CNI_DIRECTORY SEARCH_PATH
# Starts containerd, with the standard plugins for pod networks in that directory.
. lib/kubernetes/host.sh
claim_host

plugins=$(dirname "$(readlink -f "$(PATH=$2:$PATH && command -v host-local)")")
case $1 in
"$run"/*)
	ln -sfn "$plugins" "$1"
	mkdir -p "$run/net.d"
	;;
*)
	mkdir -p "$1"
	for plugin in bridge host-local loopback portmap ptp bandwidth; do
		if [ -e "$plugins/$plugin" ] && [ ! -e "$1/$plugin" ]; then
			cp "$plugins/$plugin" "$1"
		fi
	done
	;;
esac

grep -qw overlay /proc/filesystems || modprobe overlay
[ -d /proc/sys/net/bridge ] || modprobe br_netfilter
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
exec containerd --config etc/kubernetes/containerd/config.toml
