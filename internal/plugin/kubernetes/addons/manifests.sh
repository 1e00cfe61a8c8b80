# Usage: manifests.sh install | uninstall
# Applies an addon's objects, and deletes those that it no longer has. It never deletes what may hold data, or was there before it.
set -eu
manager=caravan-addon-$CARAVAN_ADDON_NAME
record=caravan-addon-$(printf %s "$CARAVAN_ADDON_NAME" | sha256sum | cut -c 1-12)
deadline=$(($(date +%s) + CARAVAN_ADDON_SECONDS * 9 / 10))
work=$(mktemp -d addons/work.XXXXXX)
trap 'rm -rf "$work"' EXIT

# gather FILE DIRECTORY prints an addon's objects as one stream. Either may be empty.
gather() {
	if [ -n "$2" ] && [ -e "$2/kustomization.yaml" ]; then
		kubectl kustomize "$2"
	elif [ -n "$2" ]; then
		find "$2/" -type f \( -name '*.yaml' -o -name '*.yml' -o -name '*.json' \) | sort | while IFS= read -r file; do
			printf '\n---\n'
			cat "$file"
		done
	fi
	if [ -n "$1" ]; then
		printf '\n---\n'
		cat "$1"
	fi
}

# existing STREAM prints "KIND API_VERSION NAME NAMESPACE/ MANAGER..." for each of its objects that the API has.
# One of a kind that the API does not know, or one that cannot be read, is not there.
existing() {
	kubectl get --raw /readyz >/dev/null
	kubectl get -f "$1" --ignore-not-found --show-managed-fields -o go-template='
		{{- define "one"}}{{.kind}} {{.apiVersion}} {{.metadata.name}} {{or .metadata.namespace ""}}/
		{{- range .metadata.managedFields}} {{.manager}}{{end}}{{"\n"}}{{end}}
		{{- if eq .kind "List"}}{{range .items}}{{template "one" .}}{{end}}{{else}}{{template "one" .}}{{end}}' 2>/dev/null || true
}

# names turns those lines into "KIND.GROUP/NAME NAMESPACE/".
names() {
	awk '{ group = split($2, parts, "/") == 2 ? "." parts[1] : ""; print $1 group "/" $3, $4 }'
}

applied() {
	grep -E " $manager( |\$)" || true
}

note_foreign() {
	existing "$work/own" >"$work/found"
	grep -vE " $manager( |\$)" "$work/found" | names >>"$work/foreign"
	if [ -s "$work/foreign" ]; then
		sort -u -o "$work/foreign" "$work/foreign"
		kubectl create configmap "$record" --namespace kube-system --from-file "$work/foreign" --dry-run=client -o json |
			kubectl apply --server-side --force-conflicts -f - >/dev/null
	fi
}

# delete_all reads names.
delete_all() {
	tac | while read -r object namespace; do
		case $object in
		Namespace/* | PersistentVolume/* | PersistentVolumeClaim/* | CustomResourceDefinition.*)
			echo "$object is kept, as it may hold data"
			;;
		*)
			if grep -qxF "$object $namespace" "$work/foreign"; then
				echo "$object is kept, as it was there before"
			else
				kubectl delete "$object" --namespace "${namespace%/}" --ignore-not-found --timeout "$(seconds_left)s"
			fi
			;;
		esac
	done
}

seconds_left() {
	left=$((deadline - $(date +%s)))
	echo $((left > 1 ? left : 1))
}

# An object may need another of the same stream to be in force first, as with a new kind.
apply() {
	set -- apply --server-side --force-conflicts --field-manager "$manager" -f "$work/own"
	for pause in 1 3; do
		if kubectl "$@" 2>/dev/null; then
			return
		fi
		sleep $pause
	done
	kubectl "$@"
}

# A cluster without nodes runs no pod to wait for.
await_workloads() {
	nodes=$(kubectl get nodes -o name)
	if [ -z "$nodes" ] || [ "${CARAVAN_ADDON_PARAM_wait:-true}" = false ]; then
		return
	fi
	grep -E '^(Deployment|DaemonSet|StatefulSet)\.apps/' "$work/now" | while read -r object namespace; do
		said=$(kubectl rollout status "$object" --namespace "${namespace%/}" --timeout "$(seconds_left)s" 2>&1) || case $said in
		*"only available for RollingUpdate"*) ;;
		*) echo "$object in ${namespace%/} does not come up: $said" | tail -n 3 && exit 1 ;;
		esac
	done
}

gather "${CARAVAN_ADDON_FILE:-}" "${CARAVAN_ADDON_DIR:-}" >"$work/own"
gather "${CARAVAN_FORMER_FILE:-}" "${CARAVAN_FORMER_DIR:-}" >"$work/former"
kubectl get configmap "$record" --namespace kube-system --ignore-not-found -o 'jsonpath={.data.foreign}' >"$work/foreign"
case $1 in
install)
	note_foreign
	apply
	existing "$work/own" >"$work/found"
	names <"$work/found" >"$work/now"
	await_workloads
	if [ -s "$work/former" ]; then
		existing "$work/former" >"$work/found"
		applied <"$work/found" | names | { grep -vxF -f "$work/now" || true; } | delete_all
	fi
	;;
uninstall)
	existing "$work/own" >"$work/found"
	applied <"$work/found" | names | delete_all
	;;
esac
