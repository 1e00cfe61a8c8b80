# Takes the place of the function in zk.sh. The old servers know OLD_LOGIN, and the new ones their own.
reconfigure() {
	{
		for login in "$(cat $etc/super-login)" ${OLD_LOGIN:+"$OLD_LOGIN"}; do printf 'addauth digest %s\n' "$login"; done
		printf 'reconfig %s\nquit\n' "$*"
	} | client || true
	members=$(client config)
	case $members in *version=*) ;; *) exit 1 ;; esac
}
