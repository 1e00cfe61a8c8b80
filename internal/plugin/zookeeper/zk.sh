#!/bin/sh
# zk COMMAND...            ZooKeeper's own client, connected to $ZK_SERVERS
# zk serve JVM_FLAG...     the server
# zk add server.N=...      add a server to the ensemble; safe to repeat
# zk remove N              remove one; safe to repeat
set -eu
cd "$CARAVAN_NODE_ROOT"
etc=etc/zookeeper

# A release tarball has its jars in lib/. Debian's jar names its own, except a logger.
home=$(dirname "$(readlink -f "$(command -v zkServer.sh)")")/..
classpath=/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar
for jar in "$home"/lib/zookeeper*.jar; do
	[ ! -e "$jar" ] || classpath="$home/lib/*"
done
logging="-Dlogback.configurationFile=$etc/logback.xml -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.defaultLogLevel"

client() {
	java -cp "$classpath" $logging=off -Xmx128m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
		org.apache.zookeeper.ZooKeeperMain -server "$ZK_SERVERS" -timeout 10000 "$@"
}

# The password goes through standard input, where other users cannot see it. The outcome is read back,
# because removing the leader drops the connection even when it works.
reconfigure() {
	printf 'addauth digest %s\nreconfig %s\nquit\n' "$(cat $etc/super-login)" "$*" | client || true
	members=$(client config)
	case $members in *version=*) ;; *) exit 1 ;; esac
}

case ${1:-} in
serve)
	# ZooKeeper rewrites its config file, so it gets a copy: Caravan's settings, and its own latest list of members.
	shift
	# That list goes with the data, so data that has started anew names a directory of its own.
	conf=./var/zookeeper$(cat data/zookeeper/conf-suffix 2>/dev/null || true)
	mkdir -p $conf
	dynamic=$(sed -n 's|^dynamicConfigFile=.*/||p' $conf/zoo.cfg 2>/dev/null || true)
	umask 077
	{
		cat $etc/settings.cfg
		if [ -n "$dynamic" ]; then echo "dynamicConfigFile=$conf/$dynamic"; else cat $etc/first-members.cfg; fi
	} >$conf/zoo.cfg.next
	sync $conf/zoo.cfg.next
	mv $conf/zoo.cfg.next $conf/zoo.cfg
	# A full disk can leave an empty log, with which the server cannot load its data.
	for log in data/zookeeper/version-2/log.*; do
		[ -s "$log" ] || rm -f "$log"
	done
	# It would also go on after a write that has failed, and log behind half a transaction. So the JVM ends it at that write.
	export LC_MESSAGES=C
	exec java -cp "$classpath" $logging=info -XX:+ExitOnOutOfMemoryError -XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions \
		-XX:AbortVMOnException=java.io. -XX:AbortVMOnExceptionMessage='No space left on device' \
		-XX:-CreateCoredumpOnCrash -XX:ErrorFile=var/zookeeper-crash.log \
		"$@" org.apache.zookeeper.server.quorum.QuorumPeerMain $conf/zoo.cfg
	;;
add)
	reconfigure -add "$2"
	echo "$members" | grep -q "^${2%%=*}="
	;;
remove)
	reconfigure -remove "$2"
	! echo "$members" | grep -q "^server\.$2="
	;;
*)
	client "$@"
	;;
esac
