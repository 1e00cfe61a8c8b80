# Usage: dns.sh await | renew
. lib/kubernetes/admin.sh
ca=etc/kubernetes/kube-controller-manager/ca.pem
digest=$(sha256sum <$ca | cut -c 1-16)

system() {
	kubectl --namespace kube-system "$@"
}

explain() {
	echo "CoreDNS does not come up; see the settings dns.image, dns.upstream and containerd.pause-image"
	system get pods --selector k8s-app=kube-dns --no-headers
	system get events --field-selector type=Warning --sort-by .lastTimestamp -o 'custom-columns=:.message' | tail -n 2
	system logs --selector k8s-app=kube-dns --tail 1 --ignore-errors
}

await() {
	if ! eventually "$1" system rollout status deployment/coredns --watch --timeout "$1s" >/dev/null; then
		explain
		exit 1
	fi
}

is_published() {
	[ "$(system get configmap kube-root-ca.crt -o 'jsonpath={.data.ca\.crt}')" = "$(cat $ca)" ]
}

# A pod reads the CA only when it starts. The Deployment has a note of the one that its pods got.
renew() {
	noted=$(system get deployment coredns --ignore-not-found -o 'jsonpath={.kind} {.metadata.annotations.caravan/ca}')
	case $noted in
	"" | "Deployment $digest") return ;;
	"Deployment ") ;;
	*)
		eventually 120 is_published
		system rollout restart deployment/coredns
		await 180
		;;
	esac
	system annotate deployment coredns --overwrite "caravan/ca=$digest" >/dev/null
}

renew
if [ "$1" = await ]; then
	await 180
fi
