package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/template"
)

func TestATemplateKeepsTheFieldsThatAClusterIgnores(t *testing.T) {
	const text = "name: a\nnode_groups: [{name: g, count: 1, volume_size: 10, availability_zone: z, is_proxy_gateway: true}]"
	parse := func() *document.Document {
		documents, err := document.Parse(document.File{Name: "f.yaml", Content: []byte(text)})
		require.NoError(t, err)
		return documents[0]
	}
	assert.Equal(t, []string{
		"volume_size is kept, but has no effect: the field is spelled volumes_size",
		"kept, but without meaning here: is_proxy_gateway",
	}, template.Read(parse(), template.KindCluster, template.Values{}).Warnings)

	_, warnings, _ := template.ReadCluster(parse())
	assert.Equal(t, []string{
		"volume_size is ignored: the field is spelled volumes_size",
		"ignored, being without meaning here: availability_zone, is_proxy_gateway",
	}, warnings)
}

func TestSaharasFieldsAreTheSettingsOfACloud(t *testing.T) {
	const text = `{name: a, plugin_name: bare, plugin_version: 1, provider: openstack, neutron_management_network: private,
  user_keypair_id: old, provider_settings: {cloud: sky, key_pair: new}, node_groups: [{name: g, count: 1, floating_ip_pool: public}]}`
	documents, err := document.Parse(document.File{Name: "f.yaml", Content: []byte(text)})
	require.NoError(t, err)
	file, warnings, problems := template.ReadCluster(documents[0])
	require.Empty(t, problems)
	expansion, problems := file.Expand(template.Copies{}, nil)
	require.Empty(t, problems)
	c := expansion.Cluster
	assert.Empty(t, warnings)
	assert.JSONEq(t, `{"cloud": "sky", "network": "private", "key_pair": "new", "floating_ip_pool": "public"}`,
		string(document.ValueOf(c.ProviderSettingsOf(&c.NodeGroups[0]))))
}
