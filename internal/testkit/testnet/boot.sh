# The first process of a test host, already in new namespaces. Arguments: an empty directory, the host's name, a user, a public key.
set -eu
stage=$1 name=$2 user=$3 key=$4

# All that the host writes goes to memory that only it sees.
mount -t tmpfs stage "$stage"
cd "$stage"
mkdir upper work root
mount -t overlay host -o lowerdir=/,upperdir=upper,workdir=work root
for dir in dev run tmp var/lib opt; do
	mount -t tmpfs -o mode=755 "$dir" "root/$dir"
done
for device in null zero random urandom; do
	cp -a "/dev/$device" root/dev/
done
ln -s /proc/self/fd root/dev/fd
mount -t proc proc root/proc
mkdir root/run/machine root/run/sshd root/run/ssh "root/run/$user"
cd root
pivot_root . run/machine
cd /
umount -l /run/machine
test ! -e "$stage/upper"

chmod 1777 /tmp
echo "$name" >/proc/sys/kernel/hostname
echo "127.0.0.1 localhost $name" >/etc/hosts
allow_logins "$user" "/run/$user" "$key"
ip link set dev lo up
/usr/sbin/sshd -f /run/ssh/config -E /run/ssh/log
echo booted

# The host lives until the test closes this pipe or dies. Meanwhile the shell reaps orphans.
cat >/dev/null
exit
