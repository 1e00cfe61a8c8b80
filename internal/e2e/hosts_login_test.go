package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
)

func TestANodeUnderSudoFindsTheLoginsSoftware(t *testing.T) {
	s := startSite(t, 1)
	h := s.hosts["h1"]
	h.Run(`mkdir -p /opt/jdk/bin /opt/tools; for program in /opt/jdk/bin/java /opt/tools/etcd; do
		printf '#!/bin/sh\necho found\n' >$program; chmod +x $program; done`)
	h.Configure("SetEnv JAVA_HOME=/opt/jdk SPARK_HOME=/opt/spark PATH=/opt/tools:.:/usr/bin:/bin XDG_CACHE_HOME=/tmp TOKEN=hush")
	add := []string{"host", "add", "h1", testnet.User + "@" + h.Address, "--sudo", "--key", s.Key, "--known-hosts", s.KnownHosts}

	for sudoers, advice := range map[string]string{
		"Defaults requiretty\ndeploy ALL=(ALL) NOPASSWD: ALL": "`Defaults:deploy !requiretty`",
		"deploy ALL=(ALL) ALL":                                "without a password",
		"deploy ALL=(ALL) NOPASSWD: /bin/ls":                  "without a password",
	} {
		h.Run(`cp /etc/sudoers /run/sudoers; echo "$1" >/etc/sudoers`, sudoers)
		assert.Contains(t, s.exits(2, add...).text, advice)
		h.Run(`cat /run/sudoers >/etc/sudoers`)
	}
	h.Run(`mv /usr/bin/sudo /usr/bin/away`)
	assert.Contains(t, s.exits(2, add...).text, "install sudo")
	h.Run(`mv /usr/bin/away /usr/bin/sudo; printf 'Defaults requiretty\nDefaults:deploy !requiretty\n' >>/etc/sudoers`)

	s.ok(add...)
	assert.Contains(t, s.ok("host", "check", "--plugin", "etcd").text, "etcd is installed")
	s.apply(0, onHosts(bareFile("b", 1, ""), ""))
	seen := s.ok("cluster", "exec", "b", "--", "sh", "-c", `echo "$JAVA_HOME $SPARK_HOME $HOME $XDG_CACHE_HOME$TOKEN"; etcd; echo $PATH`).stdout
	assert.Contains(t, seen, "/opt/jdk /opt/spark /root \nfound\n")
	assert.Contains(t, seen, ":/opt/tools:/usr/bin:/bin:/usr/sbin:/sbin\n")
}

func TestACertificateVouchesForAHostKey(t *testing.T) {
	s := startSite(t, 1)
	h := s.hosts["h1"]
	authority := h.Run(`cd /run/ssh; ssh-keygen -q -t ed25519 -N '' -C '' -f ca; ssh-keygen -q -t ed25519 -N '' -f other; cat ca.pub`)
	trusting := "\uFEFF@cert-authority 10.77.0.* " + authority + "\r\n"
	add := func(code int, knownHosts string, flags ...string) string {
		t.Helper()
		args := []string{"host", "add", "h1", "root@" + h.Address, "--key", s.Key, "--known-hosts", s.file("known_hosts", knownHosts)}
		return s.exits(code, append(args, flags...)...).text
	}
	certify := func(signer, options string) {
		h.Run(`cd /run/ssh; ssh-keygen -q -s $1 -I h1 $2 ed25519.pub`, signer, options)
		h.Configure("HostCertificate /run/ssh/ed25519-cert.pub")
	}

	assert.Contains(t, add(2, trusting), "which is not known, and it has no certificate")
	add(0, trusting, "--accept-new", "--dry-run")
	add(0, trusting+readFile(t, s.KnownHosts), "--dry-run")
	for cause, how := range map[string][2]string{
		"is no authority for this host": {"other", "-h -n " + h.Address},
		"not in the set of valid":       {"ca", "-h -n elsewhere"},
		"has expired":                   {"ca", "-h -V -2d:-1d -n " + h.Address},
	} {
		certify(how[0], how[1])
		assert.Contains(t, add(2, trusting), cause)
	}

	certify("ca", "-h -n "+h.Address)
	for _, key := range []string{authority, h.Run("cat /run/ssh/ed25519.pub")} {
		assert.Contains(t, add(2, trusting+"@revoked * "+key, "--accept-new"), "marked as revoked")
	}
	add(0, trusting)
	s.ok("host", "check")

	h.Reinstall()
	assert.Contains(t, s.exits(1, "host", "check").text, "has changed")
	certify("ca", "-h -n "+h.Address)
	add(0, trusting)
	s.ok("host", "check")
}

func TestOneMachineIsNotAddedUnderTwoNames(t *testing.T) {
	s := startSite(t, 2)
	const alias = "10.77.0.111"
	s.hosts["h1"].Run(`ip address add "$1/24" dev eth0`, alias)
	// Two machines that have one address in common, as on Docker's bridge, are still two.
	s.hosts["h2"].Run(`ip address add "$1/32" dev lo; nft "add table arp quiet
		add chain arp quiet in { type filter hook input priority 0; }; add rule arp quiet in arp daddr ip $1 drop"`, s.hosts["h1"].Address)
	flags := []string{"--user", "root", "--key", s.Key, "--accept-new", "--known-hosts", os.DevNull}

	inventory := s.file("hosts", fmt.Sprintf("h1 ansible_host=%s\ntwin ansible_host=%s\n", s.hosts["h1"].Address, alias))
	assert.Contains(t, s.exits(2, append([]string{"host", "import", inventory}, flags...)...).text, "hosts:2: host twin: it is the same machine as host h1")
	require.Empty(t, s.states())

	s.add(0, "h1", "--key", s.Key)
	assert.Contains(t, s.exits(2, append([]string{"host", "add", "twin", alias}, flags...)...).text, "it is the same machine as host h1")
	s.add(0, "h2", "--key", s.Key)
	s.ok(append([]string{"host", "add", "h1", alias}, flags...)...)
}

func TestAnAliasOfSSHsConfigLeadsThroughItsJumpHost(t *testing.T) {
	testkit.Program(t, "ssh")
	s := startSite(t, 2)
	s.hosts["h2"].Block("ip saddr " + testnet.Hub + " tcp dport 22")
	config := s.file("config", fmt.Sprintf(`Host db
			HostName %s
			User %s
			ProxyJump gate
		Host gate
			HostName %s
			User root
		Host *
			IdentityFile %s
			UserKnownHostsFile %s`, s.hosts["h2"].Address, testnet.User, s.hosts["h1"].Address, s.Key, s.KnownHosts))
	assert.Contains(t, s.ok("host", "add", "db", "--sudo", "--ssh-config", config).text, "the control plane gets the key "+s.Key)
	s.ok("host", "import", s.file("hosts", "gate ansible_ssh_common_args='-F "+config+"'\n"))
	assert.Regexp(t, `(?s)deploy@10.77.0.12:22.*jump host +green +root@10.77.0.11:22`, s.ok("host", "check", "db").text)
	assert.Contains(t, s.apply(0, onHosts(bareFile("b", 1, "enforce_flavors: true"), ""), "--dry-run").text, "the flavor is not enforced: systemd")
	assert.Contains(t, s.apply(2, onHosts(bareFile("b", 1, "unprivileged: true"), "")).text, "plugin bare names no account")
}
