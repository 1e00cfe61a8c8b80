# Usage: manifests.sh install | uninstall
# Applies an addon's objects, and deletes those that it no longer has. It never deletes what may hold data, or was there before it.
set -eu
manager=caravan-addon-$CARAVAN_ADDON_NAME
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

# existing STREAM prints "KIND.GROUP/NAME NAMESPACE/ ADDON/ KEPT" for each of its objects that the API has.
# One of a kind that the API does not know is not there. Only from its input does kubectl go on after such a one.
existing() {
	kubectl get --raw /readyz >/dev/null
	kubectl get -f - --ignore-not-found -o go-template='
		{{- range .items}}{{.kind}} {{.apiVersion}} {{.metadata.name}} {{or .metadata.namespace ""}}/
		{{- with .metadata.annotations}} {{or (index . "caravan/addon") ""}}/ {{or (index . "caravan/kept") ""}}{{else}} /{{end}}
		{{- "\n"}}{{end}}' <"$1" 2>"$work/errors" |
		awk '{ group = split($2, parts, "/") == 2 ? "." parts[1] : ""; print $1 group "/" $3, $4, $5, $6 }'
}

mark_foreign() {
	existing "$work/own" >"$work/found"
	# An object that could not be looked up would pass for the addon's own.
	if grep -vE '^(Warning|[EW][0-9]{4} |ensure CRDs)|no matches for kind' "$work/errors"; then
		exit 1
	fi
	while read -r object namespace addon _; do
		if [ "$addon" = / ]; then
			kubectl annotate "$object" --namespace "${namespace%/}" --overwrite caravan/kept=true >/dev/null
		fi
	done <"$work/found"
}

# delete_own reads what existing prints. An object belongs to the addon that has applied it last.
delete_own() {
	tac | while read -r object namespace addon kept; do
		[ "$addon" = "$CARAVAN_ADDON_NAME/" ] || continue
		case $object in
		Namespace/* | PersistentVolume/* | PersistentVolumeClaim/* | CustomResourceDefinition.*)
			echo "$object is kept, as it may hold data"
			;;
		*)
			if [ -n "$kept" ]; then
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
	kubectl annotate --local -f "$work/own" --overwrite "caravan/addon=$CARAVAN_ADDON_NAME" -o json >"$work/marked"
	set -- apply --server-side --force-conflicts --field-manager "$manager" -f "$work/marked"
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
	grep -E '^(Deployment|DaemonSet|StatefulSet)\.apps/' "$work/now" | while read -r object namespace _; do
		said=$(kubectl rollout status "$object" --namespace "${namespace%/}" --timeout "$(seconds_left)s" 2>&1) || case $said in
		*"only available for RollingUpdate"*) ;;
		*) echo "$object in ${namespace%/} does not come up: $said" | tail -n 3 && exit 1 ;;
		esac
	done
}

gather "${CARAVAN_ADDON_FILE:-}" "${CARAVAN_ADDON_DIR:-}" >"$work/own"
gather "${CARAVAN_FORMER_FILE:-}" "${CARAVAN_FORMER_DIR:-}" >"$work/former"
case $1 in
install)
	mark_foreign
	apply
	existing "$work/own" >"$work/now"
	await_workloads
	if [ -s "$work/former" ]; then
		existing "$work/former" >"$work/found"
		{ grep -vxF -f "$work/now" "$work/found" || true; } | delete_own
	fi
	;;
uninstall)
	existing "$work/own" >"$work/found"
	delete_own <"$work/found"
	;;
esac
