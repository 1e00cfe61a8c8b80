package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
	"caravan/internal/testkit"
)

func TestAReleasedFounderThatComesBackEmptyDoesNotStartAfresh(t *testing.T) {
	t.Parallel()
	p := unpackSoftwareHome(t, checkout("promises", "homes", "software", firstHome))
	released := p.shownAtRelease("db")
	founder := released.NodeNames()[0]
	data := filepath.Join(p.nodeRoot(released.UID, founder), "data", "etcd", "member")
	require.NoError(t, os.RemoveAll(data))

	p.up()
	testkit.Await(t, "health says that the data is gone", func() bool {
		return strings.Contains(p.ok("cluster", "show", "db").stdout, "it is gone from "+founder)
	})
	assert.NoDirExists(t, data)
}

func TestRedisKeepsItsDataWhenItsLogIsTurnedOn(t *testing.T) {
	p := startPlane(t)
	p.installRedis()
	file := readFile(t, checkout("examples", "redis.yaml"))
	p.apply(0, file+"cluster_configs: {redis: {appendonly: 'no'}}\n")
	p.ok("cluster", "exec", "cache", "--", "redis", "set", "k", "v")
	p.apply(0, file)
	assert.Equal(t, "v\n", p.ok("cluster", "exec", "cache", "--", "redis", "get", "k").stdout)
}

func TestCatchingUpNamesAVolumeThatIsInNoRecord(t *testing.T) {
	p := startPlane(t)
	p.ok("catch-up")
	stray := filepath.Join(p.home.Path(home.VolumesDir), "vol-0123456789ab")
	require.NoError(t, os.MkdirAll(stray, 0o700))
	assert.Contains(t, p.exits(3, "catch-up").stdout, stray)
}
