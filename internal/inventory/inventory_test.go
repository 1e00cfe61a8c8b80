package inventory_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/document"
	"caravan/internal/host"
	"caravan/internal/inventory"
	"caravan/internal/problem"
	"caravan/internal/testkit"
)

func read(name, text string) ([]inventory.Host, error) {
	hosts, _, err := inventory.Read(document.File{Name: name, Content: []byte(text)}, nil)
	return hosts, err
}

const trickyINI = `
; before any section
alone:2222 note="two words" quoted='"inner"' # a comment
[web]  # another
w[08:10].example.com rack=own
[a:c]x[1:5:2].lan
[2001:db8::1]:2200
2001:db8::2
[db]
w09.example.com rack=later
d1
[db:vars]
rack = "in db" # a comment
path=/srv/a # no comment
zone=3 # a comment
[dc:children]
web
db
[dc:vars]
rack=in-dc
zone=1
[first]
d1
[first:vars]
tie=first
ansible_group_priority=5
[second]
d1
[second:vars]
tie=second
[ungrouped:vars]
stray=yes
[all:vars]
rack=anywhere
filed=no
`

const trickyYAML = `
later:
  hosts:
    one: {rack: first}
all:
  vars: &defaults {rack: anywhere, zone: 1}
  hosts:
    alone:2222:
  children:
    dc:
      vars: {<<: *defaults, zone: 2}
      children:
        web:
          vars: {rack: web}
          hosts:
            one: {rack: second}
            d[1:3]:
        empty:
`

func TestHostsGetTheVariablesThatAnsibleGivesThem(t *testing.T) {
	ansible := testkit.Program(t, "ansible-inventory")
	for name, text := range map[string]string{"hosts": trickyINI, "hosts.yml": trickyYAML} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{
			name:                     {Data: []byte(text)},
			"group_vars/all.yml":     {Data: []byte("filed: everywhere\nlevel: all")},
			"group_vars/web/one.yml": {Data: []byte("level: web\nrack: filed")},
			"host_vars/d1":           {Data: []byte("level: host")},
		}))
		cmd := exec.Command(ansible, "-i", filepath.Join(dir, name), "--list")
		cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "HOME="+dir, "ANSIBLE_HOME="+dir)
		output, err := cmd.Output()
		require.NoError(t, err)
		var listing struct {
			Meta struct{ Hostvars map[string]map[string]any } `json:"_meta"`
		}
		require.NoError(t, json.Unmarshal(output, &listing))
		want, got := map[string]map[string]string{}, map[string]map[string]string{}
		for host, vars := range listing.Meta.Hostvars {
			want[host] = map[string]string{}
			for name, value := range vars {
				want[host][name] = fmt.Sprint(value)
			}
		}
		hosts, _, err := inventory.Read(document.File{Name: name, Content: []byte(text)}, os.DirFS(dir))
		require.NoError(t, err)
		for _, h := range hosts {
			delete(h.Vars, "ansible_group_priority")
			got[h.Name] = h.Vars
		}
		assert.Equal(t, want, got, name)
	}
}

func TestTheExamplesSayTheSameHoweverTheyAreSaved(t *testing.T) {
	for _, name := range []string{"inventory.ini", "inventory.yaml"} {
		text, err := os.ReadFile("../../examples/hosts/" + name)
		require.NoError(t, err)
		hosts, err := read("no extension", "\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n"))
		require.NoError(t, err)
		require.Len(t, hosts, 5)
		got, problems := hosts[4].Connection([]string{"rack"})
		require.Empty(t, problems)
		assert.Equal(t, inventory.Connection{KeyFile: "~/.ssh/caravan", Become: new(true), Spec: host.Spec{
			Name: "db1.north.example.com", SSH: host.Login{Address: "db1.north.example.com", Port: 2222, User: "deploy"}, Jump: &host.Login{Address: "gate.example.com"},
			Labels: map[string]string{"rack": "north", "group/north": "true", "group/etcd": "true"},
		}}, got, name)
	}
}

func TestJumpHosts(t *testing.T) {
	for options, want := range map[string]string{
		`-J me@gate:23`: "me@gate:23",
		`-o StrictHostKeyChecking=no -oProxyJump=[::1]:23`:      "@[::1]:23",
		`-o ProxyCommand="ssh -q -W %h:%p -p 23 -l me gate"`:    "me@gate:23",
		`-o "ProxyCommand /usr/bin/ssh me@gate -qW %h:%p -p23"`: "me@gate:23",
		`-o ProxyCommand="nc -x proxy %h %p"`:                   "runs no ProxyCommand",
		`-J gate # the old one`:                                 "ends in a comment",
		`-J one,two`:                                            "several jump hosts",
		`-J {{ gate }}`:                                         "is a template",
	} {
		c, problems := inventory.Host{Name: "h", Vars: map[string]string{"ansible_ssh_common_args": options}}.Connection(nil)
		assert.Contains(t, fmt.Sprint(c.Jump, problems), want, options)
	}
}

func TestFaultsAreNamedWithTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"[a]\nh x\n[a:varz]\n[b c]":                     `(?s)f:2: a variable has no value.*f:3: .*"vars".*f:4: .*not a section`,
		"[a:children]\nb\n[c:vars]\nx=1":                `(?s)f:2: group "b" is not defined.*f:3: group "c"`,
		"h\n[a:children]\nb\n[b:children]\na":           `is its own ancestor`,
		"h[3:1]\nh[01:100]\nh[a:9]\nh:port\nh x='":      `5 problems`,
		"h[1:999999999]":                                `more than 2000 hosts`,
		"a[1:99][1:99]":                                 `more than 2000 hosts`,
		"a[1:2000]\nb[1:2000]":                          `more than 2000 hosts`,
		"all:\n  host:\n    h:\n":                       `f:2: all.host: unknown field; did you mean "hosts"`,
		"plugin: amazon.aws.aws_ec2\n":                  `inventory plugin`,
		"#!/usr/bin/env python3\nprint('{}')":           `is a program`,
		"# nothing but a comment, and a group\n[web]\n": `has no hosts`,
	} {
		_, err := read("f", text)
		assert.Regexp(t, want, fmt.Sprint(err), text)
	}
}

func TestAnyTextGivesHostsOrProblems(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"[", "]", ":", "\n", "\n", " ", "=", "a", "b", "0", "12", "'", "\\", "#", "[a]", "[a:vars]", "[b:children]", "[all:children]", "all", "hosts:", "  ", "[1:3]"})
	rapid.Check(t, func(t *rapid.T) {
		hosts, err := read("f", strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))
		_, refused := problem.From(err)
		require.True(t, refused || err == nil && len(hosts) > 0, "%v", err)
	})
}
