#!/bin/sh
# make.sh NAME: saves as NAME.tar.gz a home that lost power in mid-change, with a reactor running. Run `make build` first.
# Its keys and tokens guard nothing else.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
archive=$here/${1:?give the name of the release}.tar.gz
[ ! -e "$archive" ] || { echo "$archive is there, and a released home is never made again" >&2; exit 2; }
work=$(mktemp -d)
export CARAVAN_HOME=/var/tmp/caravan-old-home CARAVAN_FAULTS="$work" PATH="$here/../../bin:$PATH"
unset CARAVAN_URL CARAVAN_TOKEN CARAVAN_PROJECT
mkdir "$CARAVAN_HOME"
trap 'rm -f "$work/old.post"; caravan down --destroy --yes; rm -rf "$work" "$CARAVAN_HOME"' EXIT
cd "$work"

mkdir image formulas
printf '#!/bin/sh\necho from the image\n' >image/greet
chmod +x image/greet
echo '{"parts": [{"size": 2}]}' >properties.json
echo "base: {'*': [main]}" >formulas/top.sls
cat >formulas/main.sls <<'END'
beacons: status.reg
seen: {reg.set: [add: n, match: count]}
ping:
  check.event: []
  local.cmd: [tgt: old, func: test.ping, require: [check: ping]]
END
cat >all.yaml <<'END'
{apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: user-system, labels: {bke.postprocess.script: "true"}}, data: {note: echo ran >>scripts-run}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: postprocess-all-config, namespace: user-system}, data: {config.json: '{"scripts": [{"scriptName": "note"}]}'}}
---
{kind: ClusterTemplate, name: small, plugin_name: bare, plugin_version: 1, default_image: tools, node_groups: [{name: n, count: 1, volumes_per_node: 1}]}
---
{name: old, template: small}
END
cat >team.yaml <<'END'
{kind: Notification, name: ops, format: webhook, url: "http://127.0.0.1:1/", topics: [changes], clusters: [none]}
---
name: team
plugin_name: bare
plugin_version: "1"
node_groups: [{name: n, count: 1}]
policy: {require_approval: true}
addons: [{name: keep, script: 'echo "$WORD" >word', params: {WORD: "{{caravan:secret:word}}"}}]
END
printf '#!/bin/sh\necho from the job\n' >job.sh

caravan up --detach --port 0
caravan token create ci --project analytics >/dev/null
caravan image import image --name tools --properties properties.json
caravan apply -f all.yaml
caravan cluster exec old -- sh -c 'echo kept >volumes/disk1/data'
echo open-sesame | caravan secret set word
caravan rotate key
caravan apply -f team.yaml --set team
caravan job submit old job.sh
caravan reactor load formulas --upload
caravan event send count '{"n": 1}'
echo hang >old.post
caravan cluster scale old n=3 --detach
until [ -e old.post.reached ]; do sleep 0.1; done

pids=$({ caravan status -o json; cat "$CARAVAN_HOME"/nodes/*/*/.agent/processes/agent; } | grep -o '"pid": *[0-9]*' | grep -o '[0-9]*$')
kill -KILL $pids
for pid in $pids; do
	while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do sleep 0.1; done
done
tar -czf "$archive" -C "$CARAVAN_HOME" --owner=0 --group=0 --exclude='*.log' --exclude=ports.json --exclude=caravan-event --exclude=caravan-forward .
