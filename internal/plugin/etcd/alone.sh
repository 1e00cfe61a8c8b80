# Makes a stopped member the only one, if member.sh has left the file MARK. etcd keeps what it has recorded as committed.
set -eu
[ -e "$MARK" ] || exit 0
set -- --force-new-cluster
while IFS= read -r flag; do set -- "$@" "$flag"; done <etc/etcd/flags
etcd "$@" >var/etcd-alone.log 2>&1 &
server=$!
trap 'kill $server 2>/dev/null && wait $server || true' EXIT

# Listing the alarms takes a leader, and has etcd write the new list of members down.
until etcdctl alarm list >/dev/null 2>&1; do
	if ! kill -0 $server 2>/dev/null; then
		echo "etcd has exited, and its log ends:"
		tail -n 3 var/etcd-alone.log
		exit 1
	fi
	sleep 0.2
done
rm "$MARK"
