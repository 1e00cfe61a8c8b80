# Usage: launch.sh PROGRAM [ARG...]
# Starts one of Kubernetes' programs with the lines of its flags file too.
set -eu
while IFS= read -r flag; do
	set -- "$@" "$flag"
done <"etc/kubernetes/$1/flags"
exec "$@"
