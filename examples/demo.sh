#!/bin/sh
# Run by `make demo`, from the top of the checkout. Running it again is harmless.
set -eu
PATH=$PWD/bin:$PATH

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

show caravan up --detach
caravan image show etcd-3.6 >/dev/null 2>&1 || show caravan image import bin/etcd-image --name etcd-3.6 --tag etcd --tag 3.6
caravan cluster list | grep -q '^demo .* Active ' || show caravan apply -f examples/etcd.yaml

members=$(caravan cluster show demo | sed -n 's/^\(demo-member-[0-9]*\) .*/\1/p')
show caravan cluster exec demo --node "$(echo "$members" | head -n 1)" -- etcdctl put greeting hello
show caravan cluster exec demo --node "$(echo "$members" | tail -n 1)" -- etcdctl get greeting

cat <<END

A key was written through one member and read through another. Next:
  bin/caravan cluster show demo
  bin/caravan cluster scale demo member=5 --dry-run
The dashboard, by a link that logs in once (\`bin/caravan dashboard\` makes another):
  $(caravan dashboard --print)

To stop Caravan and leave the cluster running:  bin/caravan down
To remove the cluster and everything else:      bin/caravan down --destroy
END
