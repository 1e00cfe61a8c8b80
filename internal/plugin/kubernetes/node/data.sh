# Usage: data.sh verify | rewrite
. lib/kubernetes/admin.sh

case $1 in
verify)
	namespaces=$(kubectl get namespaces -o name)
	secrets=$(kubectl get secrets --all-namespaces -o name)
	echo "$(printf '%s' "$namespaces" | grep -c .) namespaces and $(printf '%s' "$secrets" | grep -c .) Secrets"
	;;
rewrite)
	# The API stores a Secret anew if it had to use the former key to read it.
	secrets=$(kubectl get secrets --all-namespaces -o name)
	if [ -n "$secrets" ]; then
		kubectl get secrets --all-namespaces -o json | kubectl replace -f - >/dev/null
	fi
	;;
esac
