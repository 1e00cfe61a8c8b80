#!/bin/sh
# make-software.sh NAME [BIN]: saves as software/NAME.tar.gz a home that lost power while it ran etcd with TLS, and Redis
# through ../plugins/redis-NAME.py. BIN holds the release's programs and etcd-image. Its keys and tokens guard nothing else.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
release=${1:?give the name of the release}
bin=$(cd "${2:-$here/../../bin}" && pwd)
archive=$here/software/$release.tar.gz
[ ! -e "$archive" ] || { echo "$archive is there, and a released home is never made again" >&2; exit 2; }
export CARAVAN_HOME=/var/tmp/caravan-old-software PATH="$bin:$PATH"
unset CARAVAN_URL CARAVAN_TOKEN CARAVAN_PROJECT
mkdir -m 700 "$CARAVAN_HOME"
trap 'caravan down --destroy --yes; rm -rf "$CARAVAN_HOME"' EXIT

# What the user kept beside Caravan's own files.
mkdir "$CARAVAN_HOME/user" "$CARAVAN_HOME/user/image" "$CARAVAN_HOME/plugins"
cd "$CARAVAN_HOME/user"
cp "$here/../plugins/redis-$release.py" ../plugins/redis.py

# The image only leads to etcd, through a link that the test makes again. So it is small, and no build changes its digest.
ln -s "$bin/etcd-image" etcd-image
for program in etcd etcdctl etcdutl; do
	printf '#!/bin/sh\nexec %s "$@"\n' "$PWD/etcd-image/$program" >"image/$program"
	chmod +x "image/$program"
done
# The archive keeps no owners, and another account could not follow that link.
cat >db.yaml <<'END'
name: db
plugin_name: etcd
plugin_version: "3.6"
unprivileged: false
cluster_configs: {etcd: {tls: true}}
node_groups: [{name: m, node_processes: [etcd], count: 1}]
backup: {schedule: "0 0 29 2 *"}
END
# Without the preamble, Redis's log is text that every version of Redis reads.
cat >cache.yaml <<'END'
name: cache
plugin_name: redis
plugin_version: "7"
unprivileged: false
cluster_configs: {redis.unlisted: {aof-use-rdb-preamble: "no", appendfsync: always}}
node_groups:
  - {name: primary, node_processes: [primary], count: 1}
  - {name: replica, node_processes: [replica], count: 1}
END

caravan up --detach --port 0
caravan image import image --name etcd --tag etcd,3.6
caravan apply -f db.yaml
caravan cluster exec db -- etcdctl put greeting hello
sed -i 's/count: 1/count: 3/' db.yaml
caravan apply -f db.yaml
caravan cluster backup db
caravan apply -f cache.yaml
caravan cluster exec cache --node cache-primary-001 -- redis set greeting hello
for cluster in db cache; do
	caravan cluster credentials "$cluster"
	caravan cluster show "$cluster" -o json >"$cluster.json"
done

# The worker goes first and then the agents, so that nothing is started again.
nodes=$CARAVAN_HOME/nodes
pids=$({ caravan status -o json; cat "$nodes"/*/*/.agent/processes/agent "$nodes"/*/*/.agent/processes/service-*; } |
	grep -o '"pid": *[0-9]*' | grep -o '[0-9]*$')
kill -KILL $pids
for pid in $pids; do
	while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do sleep 0.1; done
done

# etcd fills its logs with zeros in advance, and keeps a spare one.
find "$CARAVAN_HOME" -name '*.wal' -exec fallocate --dig-holes {} \;
tar -czf "$archive" -C "$CARAVAN_HOME" --sparse --owner=0 --group=0 \
	--exclude='*.log' --exclude='*.tmp' --exclude=ports.json --exclude=caravan-event --exclude=caravan-forward --exclude=etcd-image .
