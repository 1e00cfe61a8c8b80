package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/testkit"
)

// openStackClient returns a function that runs a real client with its standard input closed, which it would otherwise upload.
func (p *plane) openStackClient(prefix ...string) func(succeeds bool, line string, more ...string) string {
	prefix[0] = testkit.Program(p.t, prefix[0])
	home := p.t.TempDir()
	return func(succeeds bool, line string, more ...string) string {
		p.t.Helper()
		cmd := exec.Command("/bin/sh", slices.Concat([]string{"-c", `exec "$@" <&-`, "sh"}, prefix, strings.Fields(line), more)...)
		cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8"}
		output, err := cmd.CombinedOutput()
		require.Equal(p.t, succeeds, err == nil, "%s\n%s", line, output)
		return string(output)
	}
}

const mappingsAsText = `mappings=[{"virtual": "swap", "device": "sdb"}]`

func (p *plane) addStructure(name string) image.Image {
	stored := decode[image.Image](p, "image", "set", name, "cfg={list: [1, true], id: 9007199254740993}")
	require.Equal(p.t, []string{name}, p.imagesWhere("--where", "mappings[].device=sdb", "--where", "name="+name))
	return stored
}

func TestTheGlanceClient(t *testing.T) {
	p := startPlane(t)
	glance := p.openStackClient("glance", "--os-image-url", p.api().URL+"/image", "--os-auth-token", p.api().Token)
	data, saved := p.file("data", "any bytes"), filepath.Join(t.TempDir(), "saved")
	const create = "image-create --disk-format raw --container-format bare --tags a b --property k=v --property d=x --name "
	glance(true, create+"g1 --file", data, "--property", mappingsAsText)
	id := p.addStructure("g1").ID
	glance(true, create+"g2")
	glance(true, "image-upload "+decode[image.Image](p, "image", "show", "g2").ID+" --file", data)
	for _, name := range []string{"g3", "g4"} {
		p.ok("image", "create", "--name", name, "--tag", "a,b", "--properties", p.file("p", "k: v"))
	}
	assert.Regexp(t, `(?s)g1.*g4`, glance(true, "image-list"))
	page := glance(true, "image-list --limit 3 --page-size 2 --property-filter k=v --tag a --tag b --sort name:desc --visibility shared")
	assert.Regexp(t, `(?s)g4.*g3.*g2`, page)
	assert.NotContains(t, page, "g1")
	assert.Contains(t, glance(true, "image-show "+id), "9007199254740993")

	glance(true, "image-update "+id+" --name renamed --protected true --property k=w --remove-property d")
	glance(true, "image-tag-update "+id+" x")
	glance(true, "image-tag-delete "+id+" a")
	glance(true, "image-download "+id+" --file", saved)
	assert.Equal(t, "any bytes", readFile(t, saved))
	glance(true, "image-deactivate "+id)
	edited := decode[image.Image](p, "image", "show", "renamed")
	assert.Equal(t, []string{image.Deactivated, "b", "x"}, append([]string{edited.Status}, edited.Tags...))
	assert.Equal(t, document.Value(`{"cfg":{"id":9007199254740993,"list":[1,true]},"k":"w","mappings":[{"device":"sdb","virtual":"swap"}]}`), document.ValueOf(edited.Properties))
	glance(false, "image-delete "+id)
	p.ok("image", "set", id, "protected=false")
	glance(true, "image-delete "+id)
	assert.Contains(t, glance(false, "image-show "+id), "there is no image")
}

func TestTheOpenStackClient(t *testing.T) {
	p := startPlane(t)
	openstack := p.openStackClient("openstack", "--os-auth-type", "admin_token", "--os-token", p.api().Token, "--os-endpoint", p.api().URL+"/image/v2", "image")
	data, saved := p.file("data", "any bytes"), filepath.Join(t.TempDir(), "saved")
	openstack(true, "create --disk-format raw --container-format bare --property k=v --tag a --private o1 --file", data, "--property", mappingsAsText)
	id := p.addStructure("o1").ID
	p.ok("image", "create", "--name", "other")
	assert.Contains(t, openstack(true, "show o1 -f json"), "9007199254740993")
	assert.Regexp(t, `(?s)o1.*other`, openstack(true, "list"))
	assert.Equal(t, "o1\n", openstack(true, "list --property k=v --tag a --name o1 --status active --private --sort name:desc --limit 2 -f value -c Name"))
	openstack(true, "set --name n --property k=w --tag z "+id)
	assert.Equal(t, []string{"n"}, p.imagesWhere("--where", "k=w and tags[]=z and cfg.list[]=true"))
	openstack(true, "unset --property k --tag z "+id)
	assert.Empty(t, slices.Concat(p.imagesWhere("--where", "k exists"), p.imagesWhere("--tag", "z")))
	openstack(true, "save n --file", saved)
	assert.Equal(t, "any bytes", readFile(t, saved))
	openstack(true, "delete n")
	assert.Equal(t, []string{"other"}, p.imagesWhere())
}
