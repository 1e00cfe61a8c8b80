# The first process of a host with systemd, already in new namespaces, at every boot. The working directory is its disk,
# and descriptor 4 the test's network. Arguments: the host's name and address, a user, a public key, the version of
# cgroups, and the capabilities to drop.
set -eu
name=$1 address=$2 user=$3 key=$4 cgroups=$5 dropped=$6

# /proc is still the machine's, so this is the id by which the test knows this process.
read -r init _ </proc/self/stat

ip link set dev lo up
ip link add name eth0 address "$(printf '02:00:00:00:01:%02x' "${address##*.}")" type veth peer name "$name" netns /proc/self/fd/4
nsenter --net=/proc/self/fd/4 ip link set dev "$name" master hub up
exec 4<&- 6>>boots 7>init

mkdir -p upper work root var/lib opt
mount -t overlay host -o lowerdir=/,upperdir=upper,workdir=work root
cd root
# File systems of their own, which systemd has to unmount.
mount --bind ../var/lib var/lib
mount --bind ../opt opt
for dir in dev run tmp; do
	mount -t tmpfs -o mode=755 "$dir" "$dir"
done
chmod 1777 tmp

mkdir dev/pts dev/shm
for device in null zero full random urandom tty; do
	cp -a "/dev/$device" dev/
done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s null dev/kmsg
touch dev/console
mount --bind ../console dev/console

# The kernel is the machine's. Of its settings, only those of the host's own network can be written.
mount -t proc proc proc
mount --bind proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
for path in proc/sysrq-trigger proc/irq proc/bus proc/fs; do
	[ ! -e "$path" ] || mount --bind -o ro "$path" "$path"
done
cat /proc/sys/kernel/random/uuid >run/boot_id
mount --bind -o ro run/boot_id proc/sys/kernel/random/boot_id
# A kubelet sets these, and exits if it cannot.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	stand_in=$(mktemp run/setting.XXXXXX)
	echo "${setting#*=}" >"$stand_in"
	mount --bind -o ro "$stand_in" "proc/sys/${setting%=*}"
done
mount -t sysfs -o ro sys sys

if [ "$cgroups" = 2 ]; then
	mount -t cgroup2 cgroup2 sys/fs/cgroup
else
	mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
	while IFS=: read -r _ controllers _; do
		dir=${controllers#name=}
		dir=sys/fs/cgroup/${dir:-unified}
		mkdir "$dir"
		case $controllers in
		'') mount -t cgroup2 cgroup2 "$dir" ;;
		name=*) mount -t cgroup -o "none,$controllers" cgroup "$dir" ;;
		*) mount -t cgroup -o "$controllers" cgroup "$dir" ;;
		esac
	done </proc/self/cgroup
	# Or systemd would attach the unused controllers to new hierarchies, for the whole machine.
	mount -o remount,ro sys/fs/cgroup
fi

mkdir run/machine run/sshd
pivot_root . run/machine
cd /
umount -l /run/machine
mount --make-rshared /
ln -s /var/ssh /run/ssh

install_system() {
	rm -rf /etc/{hostname,hosts,resolv.conf,machine-id,fstab} /.dockerenv /var/log/journal
	echo "$name" >/etc/hostname
	echo "127.0.0.1 localhost $name" >/etc/hosts
	tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	mkdir /var/ssh /var/log/journal
	install -d -o 4242 -g 4242 "/home/$user"
	allow_logins "$user" "/home/$user" "$key"

	# None of the machine's enabled services may start, nor anything that sets up a kernel.
	rm -rf /etc/systemd/system /etc/rc?.d /etc/init.d
	mkdir -p /etc/systemd/system/multi-user.target.wants
	cd /etc/systemd/system
	for unit in systemd-{sysctl,binfmt,modules-load,random-seed,remount-fs,firstboot,pstore,udevd,udev-trigger}.service \
		systemd-journald-audit.socket proc-sys-fs-binfmt_misc.{automount,mount} {getty,timers}.target \
		sys-kernel-{debug,tracing,config}.mount sys-fs-fuse-connections.mount dev-hugepages.mount; do
		ln -s /dev/null "$unit"
	done
	# As on a real host, the network goes during the shutdown.
	cat >network.service <<END
[Unit]
Wants=network.target
Before=network.target network-online.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip address add $address/24 dev eth0
ExecStart=ip link set dev eth0 up
ExecStop=ip link set dev eth0 down
END
	cat >ssh.service <<END
[Unit]
After=network.target
[Service]
Type=notify
ExecStart=/usr/sbin/sshd -D -f /run/ssh/config -E /run/ssh/log
KillMode=process
END
	ln -s ../network.service ../ssh.service multi-user.target.wants/
	cd /
}
[ -d /var/ssh ] || install_system

echo "$init" >&7
cat /run/boot_id >&6
exec 6>&- 7>&-
# The variable tells systemd to leave the machine's disks alone.
exec setpriv --bounding-set "$dropped" env -i container=testnet /lib/systemd/systemd --unit=multi-user.target
