package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
)

// Local nodes know their home's path, so an old home opens where promises/homes/make.sh made it.
const oldHome = "/var/tmp/caravan-old-home"

// firstHome is from before secrets, policies, jobs and backups of clusters.
const firstHome = "0.1.tar.gz"

// A failure here means that users' state would not open. Add a migration; do not make the home again.
func TestHomesOfEarlierReleasesOpenAndResume(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(checkout("promises", "homes", "*.tar.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			p := unpackHome(t, archive, oldHome)
			p.up()
			p.requireAllOfTheOldHome()
			if filepath.Base(archive) != firstHome {
				p.requireTheOldTeam()
			}
		})
	}
}

// unpackHome puts a released home back where it was made. Tests that need the same place take turns.
func unpackHome(t *testing.T, archive, dir string) *plane {
	lock, err := durable.Lock(t.Context(), dir+".lock")
	require.NoError(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	p := &plane{t: t, home: home.Home(dir), env: []string{"CARAVAN_HOME=" + dir}}
	require.NoError(t, os.Mkdir(dir, 0o700), "an earlier run has left it; remove it with `caravan down --destroy`")
	t.Cleanup(func() { _ = durable.RemoveTree(dir) })
	t.Cleanup(p.destroy)
	output, err := exec.Command("tar", "--no-same-owner", "-xzf", archive, "-C", dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return p
}

func (p *plane) requireAllOfTheOldHome() {
	p.ok("cluster", "wait", "old")
	view := p.requireHealthy("old", 3)
	assert.Equal(p.t, wire.StateSucceeded, p.lastChange("old").State)
	assert.Equal(p.t, 2, view.Revision)
	for _, node := range view.NodeNames() {
		assert.Equal(p.t, "ran\n", readFile(p.t, p.nodeRoot(view.UID, node), "scripts-run"), "the script has run once on %s", node)
		assert.Equal(p.t, "from the image\n", p.ok("cluster", "exec", "old", "--node", node, "--", "greet").stdout)
	}
	assert.Equal(p.t, "kept\n", readFile(p.t, p.nodeRoot(view.UID, "old-n-001"), "volumes", "disk1", "data"))
	assert.Contains(p.t, p.ok("image", "list", "--where", "parts[].size>1").stdout, "tools")
	assert.Contains(p.t, p.ok("token", "list").stdout, "analytics")
	assert.Contains(p.t, p.ok("template", "list").stdout, "small")

	assert.JSONEq(p.t, `{"val": [1]}`, p.register("seen"))
	p.ok("event", "send", "count", `{"n": 2}`)
	p.awaitRegister("seen", "[1,2]")
	assert.Len(p.t, p.fire("ping", wire.ActionSucceeded).Nodes, 3)
	assert.Len(p.t, p.tags("count"), 2)

	p.ok("cluster", "scale", "old", "n=4")
	p.requireHealthy("old", 4)
}

func (p *plane) requireTheOldTeam() {
	assert.Contains(p.t, p.ok("notification", "list").stdout, "ops")
	assert.Contains(p.t, p.ok("audit", "--target", "word").stdout, "set-secret")
	jobs := decode[[]wire.Job](p, "job", "list")
	require.Len(p.t, jobs, 1)
	assert.Contains(p.t, p.ok("job", "logs", jobs[0].ID).stdout, "from the job")

	p.ok("cluster", "replace", "team", "team-n-001", "--yes", "--allow-data-loss", "--detach")
	p.as(wire.RoleMember).ok("change", "approve", "team")
	p.ok("cluster", "wait", "team")
	view := p.requireHealthy("team", 1)
	assert.Equal(p.t, []string{"team-n-002"}, view.NodeNames())
	assert.Equal(p.t, "open-sesame\n", readFile(p.t, p.nodeRoot(view.UID, "team-n-002"), "word"))
}
