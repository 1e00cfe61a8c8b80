# Usage: network.sh POD_RANGE SERVICE_RANGE
# The built-in pod network: a bridge on each node, and VXLAN between them. It follows the nodes that the API has.
. lib/kubernetes/host.sh
. lib/kubernetes/kill-pods.sh
claim_host
pods=$1 services=$2
tunnel=caravan-vxlan
config=$run/net.d/caravan.conflist
export KUBECONFIG=etc/kubernetes/pod-network/kubeconfig

# mac_of ADDRESS gives the tunnel's end on a node an address that every other can work out.
mac_of() {
	echo "$1" | awk -F . '{ printf "02:ca:%02x:%02x:%02x:%02x", $1, $2, $3, $4 }'
}

# One of the plugins for pod networks has the same name.
iproute_bridge() {
	PATH=/usr/sbin:/sbin:/usr/bin:/bin bridge "$@"
}

rule() {
	table=$1
	shift
	set -- "$@" -m comment --comment caravan-kubernetes
	iptables -w -t "$table" -C "$@" 2>/dev/null || iptables -w -t "$table" -A "$@"
}

prepare() {
	uplink=$(ip -o -4 address show to "$CARAVAN_NODE_IP" | awk '{ print $2; exit }')
	vxlan_header=50
	mtu=$(($(cat "/sys/class/net/$uplink/mtu") - vxlan_header))
	if [ ! -e /sys/class/net/$tunnel ]; then
		ip link add name $tunnel address "$(mac_of "$CARAVAN_NODE_IP")" mtu $mtu \
			type vxlan id 244 local "$CARAVAN_NODE_IP" dstport 8472 nolearning
	fi
	ip link set dev $tunnel up
	rule nat POSTROUTING -s "$pods" ! -d "$pods" -j MASQUERADE --random-fully
	rule filter FORWARD -s "$pods" -j ACCEPT
	rule filter FORWARD -d "$pods" -j ACCEPT
}

take_range() {
	# Before a restore, the range may have been another node's.
	ip route delete "$1" dev $tunnel 2>/dev/null || true
	if grep -qsF "\"$1\"" "$config"; then
		return
	fi
	# A node gets another range when its object is made anew, as after a restore.
	ip link delete dev caravan-pods 2>/dev/null || true
	rm -rf "$run/ipam"
	# The new address comes first, or the routes would go with the old.
	own=${1%/*}/32
	ip address replace "$own" dev $tunnel
	for other in $(ip -o -4 address show dev $tunnel | awk '{ print $4 }'); do
		[ "$other" = "$own" ] || ip address delete "$other" dev $tunnel
	done
	# On a host without a default route, nothing would be sent to a Service.
	ip route get "${services%/*}" >/dev/null 2>&1 || ip route add "$services" dev $tunnel
	mkdir -p "$run/net.d"
	# containerd notices a file that is renamed in its directory, and not one that is moved there.
	cat >"$config.next" <<END
{"cniVersion": "0.4.0", "name": "caravan", "plugins": [
  {"type": "bridge", "bridge": "caravan-pods", "isDefaultGateway": true, "hairpinMode": true, "mtu": $mtu,
   "ipam": {"type": "host-local", "subnet": "$1", "dataDir": "$run/ipam"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
	cut_off=$([ ! -e "$config" ] || pod_processes)
	mv "$config.next" "$config"
	# Pods keep their addresses until their sandboxes end. The kubelet then starts them again.
	echo "$cut_off" | xargs -r kill -KILL 2>/dev/null || true
}

reach() {
	range=$1 address=$2
	mac=$(mac_of "$address")
	iproute_bridge fdb replace "$mac" dev $tunnel dst "$address"
	ip neighbour replace "${range%/*}" lladdr "$mac" dev $tunnel nud permanent
	ip route replace "$range" via "${range%/*}" dev $tunnel onlink
}

follow() {
	while IFS=, read -r event node range address; do
		if [ -z "$range" ] || [ -z "$address" ]; then
			continue
		elif [ "$event" = DELETED ]; then
			ip route delete "$range" dev $tunnel 2>/dev/null || true
		elif [ "$node" = "$CARAVAN_NODE" ]; then
			take_range "$range"
		elif [ "$address" != "$CARAVAN_NODE_IP" ]; then
			reach "$range" "${address%% *}"
		fi
	done
}

prepare
line='{.type},{.object.metadata.name},{.object.spec.podCIDR},{.object.status.addresses[?(@.type=="InternalIP")].address}{"\n"}'
while :; do
	# The node's own range comes first, as no route leads to another node that has got its old one.
	range=$(kubectl get node "$CARAVAN_NODE" -o 'jsonpath={.spec.podCIDR}' 2>/dev/null) || true
	[ -z "$range" ] || take_range "$range"
	kubectl get nodes --watch --output-watch-events -o "jsonpath=$line" | follow
	sleep 1
done
