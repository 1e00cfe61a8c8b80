package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestAnExternalPluginHasSetsReloadsAndStepsAroundAStop(t *testing.T) {
	testkit.Program(t, "python3")
	p := startPlane(t)
	p.installPlugin("shop.py", readFile(t, "testdata", "shop.py"))
	assert.NotContains(t, p.ok("plugin", "check", "shop").stdout, "yellow")
	file := func(settings string) string {
		return "name: s\nplugin_name: shop\nplugin_version: 1\nnode_groups: [{name: n, node_processes: [shop], count: 1}]\n" +
			"cluster_configs: {shop: {" + settings + "}}\n"
	}
	p.apply(0, file(""))
	root := p.nodeRoot(p.show("s").UID, "s-n-001")
	deeds := func() []string {
		path := filepath.Join(root, "var", "deeds")
		defer os.Remove(path)
		return strings.Split(strings.TrimSpace(readFile(t, path)), "\n")
	}
	assert.Equal(t, []string{"begin store", "start store with plain", "begin web", "start web with plain"}, deeds())
	assert.Contains(t, messages(p.lastChange("s"), "s-n-001: "), "half done")
	assert.Contains(t, p.ok("cluster", "exec", "s", "--", "head", "-n1", "etc/web.pem").stdout, "BEGIN CERTIFICATE")

	lift := p.inject("s", wire.PhaseVerify, "fail")
	p.apply(1, file("store: new, banner: new"))
	lift()
	assert.Equal(t, []string{
		"begin store", "before a restart of store", "start store with new", "after it", "reload web with new",
		"reload web with plain", "undo after it", "start store with plain", "undo before a restart of store",
	}, deeds())

	p.ok("cluster", "exec", "s", "--", "touch", "var/broken")
	assert.Contains(t, p.apply(2, file("web: new")).text, "the check till is red")
	p.apply(0, file("web: new"), "--ignore-check", "till")
	assert.Equal(t, []string{"begin web", "before a restart of web", "start web with new", "after it"}, deeds())
}

func TestAPluginChecksItsHostsAndCleansUpAfterItself(t *testing.T) {
	testkit.Program(t, "python3")
	s := startSite(t, 1)
	h := s.hosts["h1"]
	s.installPlugin("tenant.py", readFile(t, "testdata", "tenant.py"))
	s.add(0, "h1", "--key", s.Key)
	const file = "name: a\nplugin_name: tenant\nplugin_version: 1\nprovider: ssh\n" +
		"node_groups: [{name: n, node_processes: [tenant], count: 1, node_configs: {flat: {room: '$(big)'}}}]\n"

	assert.Contains(t, s.apply(2, file).text, "host h1: "+h.Address+" has no room; make /run/room")
	h.Run("echo small >/run/room")
	assert.Regexp(t, `room +green +the room is small\s+sofa +red +there is no sofa`, s.exits(1, "host", "check", "--plugin", "tenant").text)

	lift := s.inject("a", wire.PhaseVerify, "fail")
	assert.Contains(t, s.apply(1, file).text, "host h1: the room is not $(big)")
	lift()
	assert.Equal(t, "once", h.Run("test ! -e /run/mark && cat /run/torn-down"))

	s.apply(0, file)
	h.Run("test -e /run/mark")
	s.ok("cluster", "delete", "a", "--yes")
	assert.Equal(t, "once\nonce", h.Run("test ! -e /run/mark && cat /run/torn-down"))
	s.requireClean("h1")
}
