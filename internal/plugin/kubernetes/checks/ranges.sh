# Arguments: the ranges of the pods and of the Services.
PATH=$PATH:/usr/sbin:/sbin
case $CARAVAN_NODE_IP in
*:*)
	echo "its address is $CARAVAN_NODE_IP, and Kubernetes is set up for IPv4 alone; add the host by such an address"
	exit 2
	;;
esac
if [ -n "$CARAVAN_HOST_NODE" ]; then
	echo "not checked, as the host has a node"
	exit 0
fi
# A route as wide as half of all addresses stands in for the default one.
{ echo "$CARAVAN_NODE_IP" && ip -4 route show; } | awk -v pods="$1" -v services="$2" '
	function bits(range, parts) { return split(range, parts, "/") == 2 ? parts[2] + 0 : 32 }
	function network(range, kept, parts) {
		split(range, parts, "[./]")
		return int((((parts[1] * 256 + parts[2]) * 256 + parts[3]) * 256 + parts[4]) / 2 ^ (32 - kept))
	}
	function check(setting, range, shared) {
		shared = bits(range) < bits($1) ? bits(range) : bits($1)
		if (network(range, shared) == network($1, shared) && !told[setting]++) {
			print "kubernetes." setting ", " range ", overlaps " $1 " of the host; choose another range"
			overlaps = 1
		}
	}
	$1 ~ /^[0-9]/ && bits($1) > 1 { check("pod-cidr", pods); check("service-cidr", services) }
	END {
		if (overlaps) exit 2
		print pods " and " services " are clear of its routes"
	}'
