# Arguments: whether the cluster has its DNS, and whom that asks for other names.
if [ "$1" != true ] || [ "$2" != host ]; then
	echo "the cluster does not use the host's name servers"
elif cat /etc/resolv.conf /run/systemd/resolve/resolv.conf 2>/dev/null | grep -E '^nameserver' | grep -qvE '[[:space:]](127\.|::1)'; then
	echo "it has a name server that pods can reach"
else
	echo "it has no name server that pods can reach, so CoreDNS will not start; set dns.upstream to addresses, or to none"
	exit 1
fi
