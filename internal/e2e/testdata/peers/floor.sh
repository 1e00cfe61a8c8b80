#!/bin/bash
# Starts the processes of a cluster in the current directory, with no agent, journal or record, and waits until they are ready.
set -eu
exec >log 2>&1
net=127.0.$((RANDOM % 250 + 1))

# await HOST PORT REQUEST PATTERN [COUNT]
await() {
	until [ "$({ printf "$3" >&3 && cat <&3; } 3<>"/dev/tcp/$1/$2" | grep -c "$4")" -ge "${5:-1}" ]; do sleep 0.05; done
}

case $1 in
etcd)
	for i in 1 2 3; do
		etcd --name "m$i" --listen-client-urls "http://$net.$i:2379" --advertise-client-urls "http://$net.$i:2379" \
			--listen-peer-urls "http://$net.$i:2380" --initial-advertise-peer-urls "http://$net.$i:2380" \
			--initial-cluster "m1=http://$net.1:2380,m2=http://$net.2:2380,m3=http://$net.3:2380" &
	done
	for i in 1 2 3; do await "$net.$i" 2379 'GET /readyz HTTP/1.0\r\n\r\n' '^ok'; done
	;;
zookeeper)
	for i in 1 2 3; do
		mkdir "$i"
		echo "$i" >"$i/myid"
		printf '%s\n' "dataDir=./$i" tickTime=2000 initLimit=10 syncLimit=5 admin.enableServer=false >"$i/zoo.cfg"
		for j in 1 2 3; do echo "server.$j=$net.$j:2888:3888;$net.$j:2181"; done >>"$i/zoo.cfg"
		java -cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar org.apache.zookeeper.server.quorum.QuorumPeerMain "./$i/zoo.cfg" &
	done
	for i in 1 2 3; do await "$net.$i" 2181 srvr '^Mode:'; done
	;;
spark)
	# The master comes first, as in Spark's own start-all.sh: a worker that misses it waits seconds before it tries again.
	SPARK_LOCAL_IP=$net.1 "$SPARK_HOME/bin/spark-class" org.apache.spark.deploy.master.Master --host "$net.1" &
	await "$net.1" 8080 'GET /json/ HTTP/1.0\r\n\r\n' '"status" *: *"ALIVE"'
	for i in 2 3; do
		SPARK_LOCAL_IP=$net.$i "$SPARK_HOME/bin/spark-class" org.apache.spark.deploy.worker.Worker --host "$net.$i" --cores 1 --memory 1g --work-dir "$PWD/$i" "spark://$net.1:7077" &
	done
	await "$net.1" 8080 'GET /json/workers HTTP/1.0\r\n\r\n' '"state" *: *"ALIVE"' 2
	;;
esac
