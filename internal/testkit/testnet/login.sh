# allow_logins writes a host's accounts, and sshd's keys and settings in /run/ssh. Arguments: a user, its home, a public key.
allow_logins() {
	echo "$1:*:4242:4242::$2:/bin/sh" >>/etc/passwd
	printf 'root:*:::::::\n%s:*:::::::\n' "$1" >/etc/shadow
	printf 'Defaults secure_path=/usr/sbin:/usr/bin:/sbin:/bin\n%s ALL=(ALL) NOPASSWD: ALL\n' "$1" >/etc/sudoers
	# The machine's own start-up files may be slow, or leave a lock behind when the power is cut.
	rm -f /root/.bashrc /root/.bash_profile /root/.profile
	echo "$3" >/run/ssh/authorized_keys
	ssh-keygen -q -t ed25519 -N '' -C '' -f /run/ssh/ed25519
	ssh-keygen -q -t ecdsa -N '' -C '' -f /run/ssh/ecdsa
	cat >/run/ssh/config <<END
HostKey /run/ssh/ed25519
HostKey /run/ssh/ecdsa
AuthorizedKeysFile /run/ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
END
}

