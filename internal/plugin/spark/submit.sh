# shellcheck shell=sh
# Runs a job's main file with spark-submit. Each option goes in front of the arguments so far.
jars=
python=
others=
while IFS= read -r file; do
	case $file in
	'') ;;
	*.py | *.zip | *.egg) python=$python,$file ;;
	*)
		# A jar is told by its content, since a job binary's name need not have an extension.
		if head -c 2 "./$file" | grep -q PK; then jars=$jars,$file; else others=$others,$file; fi
		;;
	esac
done <<END
$CARAVAN_JOB_FILES
END
[ -z "$jars" ] || set -- --jars "${jars#,}" "$@"
[ -z "$python" ] || set -- --py-files "${python#,}" "$@"
[ -z "$others" ] || set -- --files "${others#,}" "$@"

while IFS= read -r setting; do
	case $setting in
	'') ;;
	class=*) set -- --class "${setting#class=}" "$@" ;;
	*) set -- --conf "$setting" "$@" ;;
	esac
done <<END
$CARAVAN_JOB_SETTINGS
END

exec spark-submit "$@"
