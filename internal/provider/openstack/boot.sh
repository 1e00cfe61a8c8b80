#!/bin/sh
# Makes this server a node of Caravan's, at its first boot. The calls of these functions follow them.
set -eu
PATH=$PATH:/usr/sbin:/sbin
work=$(mktemp -d /var/lib/caravan-boot.XXXXXX)
trap '[ $? = 0 ] || echo "caravan: the boot has failed"; rm -rf "$work"' EXIT
mounted=

fail() {
	echo "caravan: $1"
	exit 1
}

# fetch_agent WORKERS TOKEN REQUEST CA. It comes first, so that a duplicate of this server never touches a disk.
fetch_agent() {
	command -v curl >/dev/null || fail "the machine image has no curl"
	architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
	printf '%s\n' "$4" >"$work/ca.pem"
	printf 'Authorization: Bearer %s\n' "$2" >"$work/headers"
	said=
	while :; do
		before=$said
		said=$(curl --silent --show-error --noproxy '*' --connect-timeout 10 --max-time 600 --cacert "$work/ca.pem" \
			--connect-to "worker.caravan:443:$1" --header "@$work/headers" --output "$work/agent" --write-out '%{http_code}' \
			"https://worker.caravan/agent/v1/program/$architecture?request=$3" 2>&1 | sed 's/ after [0-9]* ms//') || true
		case $said in
		200) break ;;
		400 | 403) fail "the worker refuses: $(cat "$work/agent")" ;;
		"$before") ;;
		*) echo "caravan: cannot get the agent from $1 yet: $said" ;;
		esac
		sleep 1
	done
	chmod +x "$work/agent"
}

# remember DEVICE DIRECTORY mounts a file system now, and at every boot before the agent starts.
remember() {
	mkdir -p "$2"
	echo "$1 $2 auto defaults,nofail,x-systemd.before=caravan-agent.service 0 0" >>/etc/fstab
	mount "$2"
	mounted="$mounted $2"
}

# find_device VOLUME. A hypervisor shows only the first 20 characters of the id.
find_device() {
	for _ in $(seq 600); do
		for device in /dev/disk/by-id/*"$(printf %.20s "$1")"*; do
			case $device in *-part*) continue ;; esac
			if [ -b "$device" ]; then
				return
			fi
		done
		sleep 0.1
	done
	fail "the volume $1 does not show in /dev/disk/by-id"
}

# mount_volume DIRECTORY VOLUME blank|data|other. Only a blank one, which Caravan has just made, is ever formatted.
mount_volume() {
	find_device "$2"
	# blkid exits with 2 if it finds nothing at all.
	found=0
	blkid --probe "$device" >/dev/null || found=$?
	if [ "$3" = blank ] && [ $found = 2 ]; then
		mkfs.ext4 -q "$device"
	fi
	if [ "$(blkid --probe --match-tag USAGE --output value "$device")" = filesystem ]; then
		remember "$device" "$1"
	elif [ "$3" = other ]; then
		mkdir -p "$(dirname "$1")"
		ln -s "$device" "$1"
	else
		fail "the volume $2 has no file system for the data, and Caravan formats only blank volumes that it has made"
	fi
}

# mount_ephemeral DIRECTORY LABEL. Nova has formatted it.
mount_ephemeral() {
	blkid --label "$2" >/dev/null || fail "no disk has the label $2"
	remember "LABEL=$2" "$1"
}

# install_agent INSTALL_REQUEST START_REQUEST
install_agent() {
	printf '%s\n' "$1" | "$work/agent" host >/dev/null
	if [ ! -d /run/systemd/system ]; then
		[ -e /etc/rc.local ] || echo '#!/bin/sh' >/etc/rc.local
		for dir in $mounted; do
			echo "mountpoint -q $dir || mount $dir"
		done >>/etc/rc.local
		echo "echo '$2' | /opt/caravan-agent/bin/caravan-agent host" >>/etc/rc.local
		chmod +x /etc/rc.local
	fi
	echo "caravan: the agent is installed"
}
