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
		if command -p head -c 2 "./$file" | command -p grep -q PK; then jars=$jars,$file; else others=$others,$file; fi
		;;
	esac
done <<END
$CARAVAN_JOB_FILES
END
[ -z "$jars" ] || set -- --jars "${jars#,}" "$@"
[ -z "$python" ] || set -- --py-files "${python#,}" "$@"
[ -z "$others" ] || set -- --files "${others#,}" "$@"

# Settings go into a file, since every user of the machine can read a command line. The last line of a name wins.
settings=$PWD/.spark-settings
(umask 077 && command -p cat "$SPARK_CONF_DIR/spark-defaults.conf" >"$settings") || exit
while IFS= read -r setting; do
	case $setting in
	'') ;;
	class=*) set -- --class "${setting#class=}" "$@" ;;
	*) printf '%s\n' "$setting" | command -p sed 's/\\/&&/g' >>"$settings" || exit ;;
	esac
done <<END
$CARAVAN_JOB_SETTINGS
END

exec spark-submit --properties-file "$settings" "$@"
