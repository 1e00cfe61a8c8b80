# Begins the scripts that call the API from a node of the control plane. They run as the node's account.
set -eu
export KUBECACHEDIR=var/kubectl

# eventually SECONDS COMMAND... repeats a command until it succeeds, and shows only its last failure.
eventually() {
	deadline=$(($(date +%s) + $1))
	shift
	until said=$("$@" 2>&1); do
		if [ "$(date +%s)" -ge $deadline ]; then
			printf '%s\n' "$said"
			return 1
		fi
		sleep 0.3
	done
}
