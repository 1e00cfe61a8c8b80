# Arguments: the cluster's version, and the programs that must have it.
version=$1
shift
for program; do
	found=$("$program" --version 2>&1)
	case $found in
	"Kubernetes v$version".*) ;;
	*)
		echo "plugin_version is $version, and $program on this node says: $found"
		exit 1
		;;
	esac
done
