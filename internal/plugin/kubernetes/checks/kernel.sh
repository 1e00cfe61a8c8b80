# Argument: the pod network. This only warns, as a pre-process script may bring a module.
PATH=$PATH:/usr/sbin:/sbin
missing=

# need MODULE FILE passes if the kernel has the module, or the file shows that it is built in.
need() {
	[ -e "/sys/module/$1" ] || [ -e "$2" ] || modprobe --dry-run "$1" >/dev/null 2>&1 || missing="$missing $1"
}

grep -qw overlay /proc/filesystems || need overlay ''
need br_netfilter /proc/sys/net/bridge
need nf_conntrack /proc/sys/net/netfilter/nf_conntrack_max
[ "$1" != builtin ] || need vxlan ''
if [ -n "$missing" ]; then
	echo "the kernel seems to lack$missing; install the package with its modules"
	exit 1
fi
echo "the kernel $(uname -r) has what pods need"
