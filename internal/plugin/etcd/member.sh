# Usage: member.sh add|promote|remove NAME PEER_URL CLIENT_URL FIRST_PEER_URL [last-but-one]
# It follows login.sh, and each verb is safe to repeat.
# ETCDCTL_ENDPOINTS lists the other healthy members, and FIRST_PEER_URL is the first one's, or empty if Caravan has not made that.
set -eu
verb=$1 name=$2 peer=$3 client=$4
export ETCDCTL_COMMAND_TIMEOUT=3s ETCDCTL_DIAL_TIMEOUT=1s
# Logging in counts as dialling, and takes a busy member seconds.
[ -z "${ETCDCTL_USER:-}" ] || ETCDCTL_DIAL_TIMEOUT=5s

# When two members become one, a survivor that crashes before it has written the removal down waits for the other's
# vote for ever. If the other stays silent, this leaves it to alone.sh.
begun=var/etcd-removing-$name
is_stranded() {
	[ "$verb" = remove ] && [ -e "$begun" ] && [ $(($(date +%s) - $(cat "$begun"))) -gt 15 ] &&
		! ETCDCTL_ENDPOINTS=$client etcdctl endpoint status >/dev/null 2>&1
}

if ! members=$(etcdctl member list) || { [ -e "$begun" ] && ! etcdctl alarm list >/dev/null; }; then
	is_stranded
	exit
fi

# A member that has not started has no name, so it is found by its peer URL.
id='' learner='' successor='' successor_peer=''
while IFS=, read -r member_id _ _ member_peer member_client member_learner; do
	if [ "$member_peer" = " $peer" ]; then
		id=$member_id learner=$member_learner
	elif [ "$member_client" = " ${ETCDCTL_ENDPOINTS%%,*}" ]; then
		successor=$member_id successor_peer=$member_peer
	fi
done <<END
$members
END

case $verb in
add)
	# A member that started from another's data is still listed under that one's address.
	[ -z "$successor" ] || [ -z "$5" ] || [ "$successor_peer" = " $5" ] || etcdctl member update "$successor" --peer-urls "$5"
	[ -n "$id" ] || etcdctl member add "$name" --learner --peer-urls "$peer"
	;;
promote)
	[ "$learner" = " false" ] || etcdctl member promote "$id"
	;;
remove)
	if [ -n "$id" ]; then
		# Removing the leader would stall writes until an election. This fails, harmlessly, on a follower or a dead member.
		ETCDCTL_ENDPOINTS=$client ETCDCTL_COMMAND_TIMEOUT=1s etcdctl move-leader "$successor" >/dev/null 2>&1 || true
		if [ "${6:-}" = last-but-one ]; then
			date +%s >"$begun"
			sync "$begun" var
		fi
		etcdctl member remove "$id"
	fi
	# etcd writes down that an entry is committed only along with the next one. Listing the alarms makes an entry.
	etcdctl alarm list >/dev/null
	rm -f "$begun"
	;;
esac
