# Usage: data.sh backup | unpack|copy DIRECTORY EPOCH | members DIRECTORY EPOCH [SERVER...] | keep-epoch EPOCH UNDONE | position | verify
# It follows the start of zk.sh, and each verb is safe to repeat.
live=data/zookeeper/version-2

# by_zxid PREFIX lists the files of one kind as "ZXID NAME", oldest first. A full disk can leave an empty one, which is passed over.
by_zxid() {
	for file in "$live/$1".*; do
		hex=${file#"$live/$1".}
		[ ! -s "$file" ] || printf '%d %s\n' "0x${hex%%.*}" "$file"
	done | sort -n
}

# With an epoch above any before, clients that have seen later transactions are let in, and lost members are outvoted.
set_epoch() {
	printf %s "$2" >"$1/acceptedEpoch"
	printf %s "$2" >"$1/currentEpoch"
}

# keep_epoch EPOCH UNDONE lets in the clients that have seen the data which a rollback has set aside, if that has had a leader.
# The next leader begins above the accepted epoch. The current one decides who is elected, so it stays.
keep_epoch() {
	accepted=$(cat "$2/version-2/acceptedEpoch" 2>/dev/null) || return 0
	own=$(cat $live/acceptedEpoch 2>/dev/null) || return 0
	[ "$accepted" -gt "$1" ] && [ "$accepted" -gt "$own" ] || return 0
	printf %s "$accepted" >$live/acceptedEpoch.next
	sync $live/acceptedEpoch.next
	mv $live/acceptedEpoch.next $live/acceptedEpoch
}

# set_members DIRECTORY EPOCH [SERVER...] gives new data a directory for its list of members, and deletes those of earlier data.
# A server that is given no list starts from Caravan's, and joins the others.
set_members() {
	conf=var/zookeeper.$2
	# In an election, a server takes any list with a higher version than its own, even from a lost server that still runs.
	list=$conf/zoo.cfg.dynamic.$(printf %x $(($2 << 32)))
	mkdir -p var
	in_use=zookeeper$(cat data/zookeeper/conf-suffix 2>/dev/null || true)
	find var -maxdepth 1 -type d -name 'zookeeper*' ! -name "$in_use" -exec rm -rf {} +
	printf .%s "$2" >"$1/conf-suffix"
	sync "$1/conf-suffix"

	shift 2
	[ $# -gt 0 ] || return 0
	mkdir -p "$conf"
	printf '%s\n' "$@" >"$list"
	echo "dynamicConfigFile=$list" >"$conf/zoo.cfg"
	sync "$list" "$conf/zoo.cfg" "$conf" var
}

tool() {
	java -cp "$classpath" $logging=off -Xmx128m -XX:TieredStopAtLevel=1 "$@"
}

# After a disk error a server goes on serving, and logs behind half a transaction, where nothing can be read any more.
await_log() {
	served=$(tool org.apache.zookeeper.client.FourLetterWordMain "${ZK_SERVERS%:*}" "${ZK_SERVERS##*:}" srvr | grep '^Zxid: 0x')
	served=$((${served#Zxid: }))
	# An epoch begins with no transaction.
	[ $((served & 0xffffffff)) -ne 0 ] || return 0
	for _ in 1 2 3; do
		logged=$(position)
		[ "${logged%% *}" -lt "$served" ] || return 0
		sleep 1
	done
	echo "the server's log lacks transactions that it serves, as after a disk error; restart this node" >&2
	exit 1
}

# logs_from ZXID lists the logs that may have a later transaction. The numbers are too long for awk.
logs_from() {
	by_zxid log | sort -rn | while read -r first file; do
		echo "$file"
		[ "$first" -gt "$1" ] || break
	done
}

backup() {
	client sync / >/dev/null
	await_log
	find data/zookeeper -maxdepth 1 -name 'backup.*' -mmin +300 -exec rm -rf {} +
	dir=$(mktemp -d data/zookeeper/backup.XXXXXX)
	trap 'rm -rf "$dir"' EXIT
	mkdir "$dir/version-2"
	touch "$dir/begun"

	# The older of two snapshots stands in for a newer one that was never finished. Links keep a purge from taking them.
	snapshots=$(by_zxid snapshot | tail -n 2)
	echo "$snapshots" | while read -r _ file; do ln "$file" "$dir/version-2/"; done
	logs=$(logs_from "${snapshots%% *}")
	newest=$(echo "$logs" | head -n 1)
	for file in $logs; do
		[ "$file" = "$newest" ] || ln "$file" "$dir/version-2/"
	done

	# The newest log is being written. Its copy is cut where the two differ, so that it has no hole.
	copy=$dir/version-2/${newest##*/}
	cp "$newest" "$copy"
	differs=$(cmp -l "$copy" "$newest" 2>/dev/null | awk '{ print $1 - 1; exit }')
	[ -z "$differs" ] || truncate -s "$differs" "$copy"

	tar -C "$dir" -c --use-compress-program 'gzip -1' -f - version-2
	if [ -n "$(find "$dir/version-2" -name 'snapshot.*' -newer "$dir/begun")" ]; then
		echo "the server was writing a snapshot; try again" >&2
		exit 1
	fi
}

unpack() {
	[ -e "$1/backup.tar" ] || return 0
	rm -rf "$1/unpacked" "$1/version-2"
	mkdir "$1/unpacked" "$1/version-2"
	if ! tar -C "$1/unpacked" --no-same-owner -xf "$1/backup.tar"; then
		echo "this is not a whole tar file"
		exit 1
	fi
	find "$1/unpacked" -type f \( -name 'snapshot.*' -o -name 'log.*' \) -exec mv {} "$1/version-2/" \;
	if [ -z "$(find "$1/version-2" -name 'snapshot.*')" ]; then
		echo "it holds no snapshot of ZooKeeper's; it should hold the directory version-2"
		exit 1
	fi
	set_epoch "$1/version-2" "$2"
	rm -rf "$1/unpacked" "$1/backup.tar"
}

position() {
	# The newest log may have no transaction yet.
	for file in $(by_zxid log | sort -rn | cut -d ' ' -f 2); do
		logged=$(tool org.apache.zookeeper.server.persistence.TxnLogToolkit "$file" |
			grep -a -v '^CRC ERROR' | grep -a -o ' zxid 0x[0-9a-f]*' | tail -n 1)
		logged=${logged##* }
		[ -z "$logged" ] || break
	done
	{
		printf '%d\n' "${logged:-0}"
		by_zxid snapshot
	} | sort -n | tail -n 1
}

case $1 in
backup) backup ;;
unpack) unpack "$2" "$3" ;;
position) position ;;
copy)
	rm -rf "$2/version-2"
	cp -pR $live "$2/version-2"
	# The server cannot load its data while one of these is there.
	find "$2/version-2" -name 'log.*' -empty -delete
	set_epoch "$2/version-2" "$3"
	;;
members)
	shift
	set_members "$@"
	;;
keep-epoch) keep_epoch "$2" "$3" ;;
verify)
	count=$(printf 'addauth digest %s\ngetAllChildrenNumber /\nquit\n' "$(cat $etc/super-login)" | client | grep -x '[0-9][0-9]*')
	echo "$count znodes"
	;;
esac
