#!/bin/bash
# Usage: guest.sh wire DIRECTORY NAME [PORT MAC ADDRESS]
# One server, with a private copy of this machine's root. Its first boot runs the user data, and every boot /etc/rc.local.
set -eu
stage=$1 home=$2 name=$3
unset LD_LIBRARY_PATH

if [ "$stage" = wire ]; then
	ip link set dev lo up
	if [ $# -gt 3 ]; then
		# That of the last boot may linger.
		nsenter --target $PPID --net ip link delete dev "$4" 2>/dev/null || true
		ip link add name eth0 address "$5" type veth peer name "$4" netns $PPID
		nsenter --target $PPID --net ip link set dev "$4" master hub up
		ip address add "$6/24" dev eth0
		ip link set dev eth0 up
	fi
	exec unshare --pid --fork --kill-child --mount --uts --ipc bash "$0" boot "$home" "$name"
fi

cd "$home"
mkdir -p upper work root
hostname "$name"
mount -t overlay guest -o lowerdir=/,upperdir=upper,workdir=work root
mount -t proc proc root/proc
# The kernel is the machine's.
mount --bind -o ro root/proc/sys root/proc/sys
mount -t sysfs -o ro sys root/sys
mount -t tmpfs run root/run
mount -t tmpfs -o mode=755 dev root/dev
for device in null zero full random urandom tty; do
	cp -a "/dev/$device" root/dev/
done
ln -s /proc/self/fd root/dev/fd
mkdir root/dev/{shm,disk}
mount --bind disks root/dev/disk

script=/etc/rc.local
if [ ! -e booted ]; then
	touch booted
	rm -f root/etc/{resolv.conf,rc.local,fstab}
	echo "127.0.0.1 localhost $name" >root/etc/hosts
	script=/run/user-data
	install -m 700 user-data root$script
fi
exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio \
	env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
	chroot root bash -c '[ ! -x "$0" ] || "$0" & while :; do sleep 86400 & wait $!; done' $script
