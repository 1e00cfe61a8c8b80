# Usage: controller.sh PROGRAM
# Starts the controller manager or the scheduler once this node's API server is there, since they give up without it.
. lib/kubernetes/admin.sh
until kubectl get --raw /readyz --request-timeout 5s >/dev/null 2>&1; do
	sleep 1
done
exec sh lib/kubernetes/launch.sh "$1"
