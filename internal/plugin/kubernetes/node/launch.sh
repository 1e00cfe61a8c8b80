# Usage: launch.sh PROGRAM [ARG...]
# Starts one of Kubernetes' programs with the lines of its flags files too.
set -eu
for file in "etc/kubernetes/$1"/flags*; do
	while IFS= read -r flag; do
		set -- "$@" "$flag"
	done <"$file"
done
exec "$@"
