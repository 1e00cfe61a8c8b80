package secret

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACommandIsMaskedWhereverAPasswordUsuallyStands(t *testing.T) {
	for _, command := range [][]string{
		{"etcdctl", "--user", "root:HUNTER2", "get"},
		{"etcdctl", "--user=root:HUNTER2", "get"},
		{"etcdctl", "--password", "HUNTER2", "get"},
		{"sh", "-c", "etcdctl --password HUNTER2 get"},
		{"sh", "-c", "curl -u root:HUNTER2 get"},
		{"psql", "postgres://root:HUNTER2@db/get"},
		{"vault", "--token", "HUNTER2", "get"},
		{"vault", "--token=HUNTER2", "get"},
		{"env", "API_TOKEN=HUNTER2", "get"},
	} {
		masked := MaskCommand(command)
		assert.NotContains(t, masked, "HUNTER2")
		assert.Contains(t, masked, "get")
	}
	assert.Equal(t, "postgres://u:********@db", MaskTexts(map[string]string{"URL": "postgres://u:pw@db"})["URL"])
	assert.Equal(t, "id -u root", MaskCommand([]string{"id", "-u", "root"}))
}
