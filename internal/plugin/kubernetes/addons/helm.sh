# Usage: helm.sh install | uninstall
# Keeps a release that is called as the addon. It leaves one alone that it did not make.
set -eu
release=$CARAVAN_ADDON_NAME
namespace=${CARAVAN_ADDON_PARAM_namespace:-default}
seconds=$((CARAVAN_ADDON_SECONDS * 9 / 10))

# revisions NAMESPACE [LABEL] prints the state of each of the release's revisions.
revisions() {
	kubectl get secrets --namespace "$1" --selector "owner=helm,name=$release${2:+,$2}" -o 'jsonpath={.items[*].metadata.labels.status}'
}

uninstall() {
	ours=$(revisions "$1" caravan-addon)
	if [ -n "$ours" ]; then
		helm uninstall "$release" --namespace "$1" --wait --timeout "${seconds}s"
	fi
}

install() {
	all=$(revisions "$namespace")
	ours=$(revisions "$namespace" caravan-addon)
	if [ -n "$all" ] && [ -z "$ours" ]; then
		echo "the namespace $namespace has a release $release that is no addon; give the addon another name"
		exit 1
	fi
	# Helm does nothing while the record of a run that was cut off is there.
	kubectl delete secrets --namespace "$namespace" \
		--selector "owner=helm,name=$release,status in (pending-install,pending-upgrade)" >/dev/null

	chart=${CARAVAN_ADDON_DIR:+$CARAVAN_NODE_ROOT/$CARAVAN_ADDON_DIR/}${CARAVAN_ADDON_PARAM_chart:-}
	set -- --namespace "$namespace" --create-namespace --labels caravan-addon=true --reset-values --timeout "${seconds}s"
	[ -z "${CARAVAN_ADDON_PARAM_repo:-}" ] || set -- "$@" --repo "$CARAVAN_ADDON_PARAM_repo"
	[ -z "${CARAVAN_ADDON_PARAM_version:-}" ] || set -- "$@" --version "$CARAVAN_ADDON_PARAM_version"
	[ -z "${CARAVAN_ADDON_FILE:-}" ] || set -- "$@" --values "$CARAVAN_ADDON_FILE"
	# A cluster without nodes runs no pod to wait for.
	nodes=$(kubectl get nodes -o name)
	if [ -n "$nodes" ] && [ "${CARAVAN_ADDON_PARAM_wait:-true}" != false ]; then
		set -- "$@" --wait
	fi
	helm upgrade --install "$@" -- "$release" "$chart"
}

if [ "$1" = uninstall ]; then
	uninstall "$namespace"
	exit
fi
if ! command -v helm >/dev/null; then
	echo "this node has no helm; install it on the control plane's hosts, or put it in their image"
	exit 1
fi
install
former_namespace=${CARAVAN_FORMER_PARAM_namespace:-default}
if [ -n "${CARAVAN_FORMER_DIR:-}${CARAVAN_FORMER_PARAM_chart:-}" ] && [ "$former_namespace" != "$namespace" ]; then
	uninstall "$former_namespace"
fi
