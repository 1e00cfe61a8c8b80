# Starts etcd with the arguments and the flags file. etcd's own config file would shut out the
# write-once arguments, and ignores keys that it does not know.
set -eu
owner=data/etcd/caravan-node

# Data that another node wrote has come with a volume, and holds that node's identity.
if [ -d data/etcd/member ] && [ "$(cat $owner 2>/dev/null)" != "$CARAVAN_NODE_ID" ]; then
	case "$*" in
	*--initial-cluster-state=existing*)
		mv data/etcd/member "data/etcd/member.before-$CARAVAN_NODE_ID"
		;;
	*,*)
		echo "this volume holds another member's data; create the cluster with one member, then scale it"
		exit 1
		;;
	*)
		set -- "$@" --force-new-cluster
		;;
	esac
fi
if [ "$(cat $owner 2>/dev/null)" != "$CARAVAN_NODE_ID" ]; then
	echo "$CARAVAN_NODE_ID" >$owner
	sync $owner data/etcd
fi

while IFS= read -r flag; do set -- "$@" "$flag"; done <etc/etcd/flags
exec etcd "$@"
