# Usage: kubelet.sh [FLAG...]
# Loads the container images that have come with the node's image, and starts the kubelet.
. lib/kubernetes/host.sh
claim_host

until [ -S "$CONTAINERD_ADDRESS" ] && ctr version >/dev/null 2>&1; do
	sleep 0.1
done
# containerd unpacks an image for the first container that needs it, so no node waits for those that it does not run.
find image/ image/images/ -maxdepth 1 -name '*.tar' -print0 2>/dev/null | xargs -0 -r -n 1 -P 4 ctr images import --no-unpack

# Pods cannot reach the stub of systemd-resolved. Without any file, a resolver asks its own host.
rm -f "$run/resolv.conf"
if grep -qs '^nameserver 127\.0\.0\.53' /etc/resolv.conf && [ -e /run/systemd/resolve/resolv.conf ]; then
	ln -s /run/systemd/resolve/resolv.conf "$run/resolv.conf"
elif [ -e /etc/resolv.conf ]; then
	ln -s /etc/resolv.conf "$run/resolv.conf"
else
	echo 'nameserver 127.0.0.1' >"$run/resolv.conf"
fi

date -u +%Y%m%d%H%M%S >"$run/kubelet-started"
exec sh lib/kubernetes/launch.sh kubelet "$@"
