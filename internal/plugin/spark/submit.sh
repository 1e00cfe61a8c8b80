# shellcheck shell=sh
# Runs a job's main file with spark-submit. Each option goes in front of the arguments so far.
jars=
python=
others=
while IFS= read -r file; do
	case $file in
	'') ;;
	*.jar) jars=$jars,$file ;;
	*.py | *.zip | *.egg) python=$python,$file ;;
	*) others=$others,$file ;;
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
