package starter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/host"
	"caravan/internal/provider/inventory"
	"caravan/internal/testkit"
)

const sampleSSHConfig = `Host db?
	HostName %h.example.net
	User deploy
	Port 2222
	IdentityFile ~/missing
	IdentityFile ~/%r-key.pub
	ProxyJump gate
Host old
	ProxyCommand ssh -q -W %h:%p admin@gate
Host cloud
	ProxyCommand tunnel %h
Host deep
	ProxyJump db1
Host gate
	HostName 192.0.2.1
	User porter
	IdentityFile "${HOME}/gate key"
Match user other
	Port 2200
`

func homeWithSSHConfig(t *testing.T, config string) string {
	testkit.Program(t, "ssh")
	home := t.TempDir()
	t.Setenv("HOME", home)
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	for name, content := range map[string]string{".ssh/config": config, "deploy-key": "", "gate key": "", ".ssh/id_ed25519": ""} {
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	return home
}

func to(address string) inventory.Connection {
	return inventory.Connection{Spec: host.Spec{SSH: host.Login{Address: address}}}
}

func TestSSHsConfigFillsInWhatIsNotGiven(t *testing.T) {
	given := to("db1")
	given.SSH.User, given.SSH.Port, given.KeyFile, given.Direct = "me", 22, "mine", true
	viaOwn := to("db1")
	viaOwn.Jump = &host.Login{Address: "gate"}
	for _, c := range []struct {
		name       string
		flags      hostFlags
		connection inventory.Connection
		want       string
	}{
		{"an alias", hostFlags{}, to("db1"), "deploy@db1.example.net:2222 ~/deploy-key porter@192.0.2.1:22 ~/gate key"},
		{"flags win", hostFlags{user: "u", key: "k"}, to("db1"), "u@db1.example.net:2222 k porter@192.0.2.1:22 ~/gate key"},
		{"the inventory wins", hostFlags{user: "u", key: "k"}, given, "me@db1.example.net:22 mine"},
		{"a given jump host", hostFlags{user: "u", key: "k"}, viaOwn, "u@db1.example.net:2222 k u@192.0.2.1:22 k"},
		{"a proxy command", hostFlags{user: "u"}, to("old"), "u@old:22  admin@192.0.2.1:22 ~/gate key"},
		{"no default key", hostFlags{user: "other"}, to("Plain"), "other@Plain:2200 "},
		{"none", hostFlags{sshConfig: "none"}, to("db1"), "@db1:0 "},
	} {
		for ending, newline := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
			t.Run(c.name+" "+ending, func(t *testing.T) {
				home := homeWithSSHConfig(t, strings.ReplaceAll(sampleSSHConfig, "\n", newline))
				connection := c.connection
				if connection.Jump != nil {
					connection.Jump = new(*connection.Jump)
				}
				found, err := (&sshConfigs{flags: &c.flags, ring: &keyRing{}}).fillIn(t.Context(), connection)
				require.NoError(t, err)
				got := found.SSH.String() + " " + found.KeyFile
				if found.Jump != nil {
					got += " " + found.Jump.String() + " " + found.JumpKeyFile
				}
				assert.Equal(t, c.want, strings.ReplaceAll(got, home, "~"))
			})
		}
	}
}

func TestWhatCannotBeFollowedInSSHsConfigIsNamed(t *testing.T) {
	for _, c := range []struct{ config, alias, cause string }{
		{sampleSSHConfig, "cloud", "runs no ProxyCommand"},
		{sampleSSHConfig, "deep", "has one of its own"},
		{"Host a\n\tPrt 22\n", "a", "config: line 2: Bad configuration option: prt"},
		{"\uFEFFHost a\n", "a", "byte order mark"},
	} {
		homeWithSSHConfig(t, c.config)
		usual := &sshConfigs{flags: &hostFlags{}, ring: &keyRing{}}
		_, err := usual.fillIn(t.Context(), to(c.alias))
		require.NoError(t, err)
		assert.Contains(t, strings.Join(usual.notes, "\n"), c.cause)

		named := &sshConfigs{flags: &hostFlags{sshConfig: usualSSHConfig}, ring: &keyRing{}}
		_, err = named.fillIn(t.Context(), to(c.alias))
		assert.ErrorContains(t, err, c.cause)
	}
}
