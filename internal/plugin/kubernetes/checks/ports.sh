# Arguments: ports, each as NUMBER or NUMBER/udp.
if [ -n "$CARAVAN_HOST_NODE" ]; then
	echo "not checked, as the host has a node"
	exit 0
fi
taken=
for port; do
	case $port in
	*/udp) table=udp waiting=07 ;;
	*) table=tcp waiting=0A ;;
	esac
	if grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "${port%/*}") [0-9A-F:]+ $waiting" /proc/net/$table /proc/net/${table}6; then
		taken="$taken $port"
	fi
done
if [ -n "$taken" ]; then
	echo "another program listens on$taken; stop that"
	exit 2
fi
echo "nothing listens on $*"
