package secret_test

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/secret"
)

type memory map[string]string

func (m memory) Secrets(context.Context, string) (map[string]string, error) {
	return maps.Clone(m), nil
}

func (m memory) KeepSecret(_ context.Context, _, name, value string) (string, error) {
	m[name] = value
	return value, nil
}

func TestPlaceholdersResolveTheSameEachTimeAndAreRedacted(t *testing.T) {
	keeper := memory{"password/super": "test"}
	resolve := func() ([]string, *secret.Vault) {
		vault, err := secret.Open(t.Context(), keeper, "u", &cluster.Cluster{ClusterConfigs: cluster.Configs{"t": {"db.password": `"hunter2"`}}})
		require.NoError(t, err)
		texts, err := secret.Resolve(t.Context(), vault, cluster.Instance{Name: "n"}, []string{secret.Digest("super"), "a " + secret.Password("new"), secret.NodeKey})
		require.NoError(t, err)
		return texts, vault
	}
	first, _ := resolve()
	second, vault := resolve()
	assert.Equal(t, first, second)
	assert.Equal(t, "flag=********", vault.Redact("flag=hunter2"))
	assert.Equal(t, "D/InIHSb7yEEbrWz8b9l71RjZJU=", first[0], "the digest of super:test in ZooKeeper's own tests")
	assert.Equal(t, "******** a ******** ********\n", vault.Redact(first[0]+" "+first[1]+" "+first[2]))
}

func TestMaskHidesSensitiveSettings(t *testing.T) {
	assert.Equal(t, "+requirepass ********\n---auth-token=********\n key ********\n+port=1\n",
		secret.Mask("+requirepass abc\n---auth-token=jwt,x\n key "+secret.Password("p")+"\n+port=1\n"))
}
