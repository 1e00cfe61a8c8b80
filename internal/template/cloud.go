package template

import (
	"encoding/json"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
)

// cloudFields maps those of Inert that a cloud takes to the names of their provider_settings.
func cloudFields() map[string]string {
	fields := map[string]string{"neutron_management_network": "network", "user_keypair_id": "key_pair"}
	for _, field := range []string{
		"auto_security_group", "availability_zone", "boot_from_volume", "boot_volume_availability_zone", "boot_volume_type",
		"floating_ip_pool", "security_groups", "volume_type", "volumes_availability_zone",
	} {
		fields[field] = field
	}
	return fields
}

// over takes what the fields lack from weaker ones.
func (i Inert) over(weaker Inert) (merged Inert) {
	_ = json.Unmarshal([]byte(document.ValueOf(merge(fieldsOf(&weaker), fieldsOf(&i)))), &merged)
	return merged
}

// settingsOn adds Sahara's fields to the provider_settings that are written beside them, if the provider is a cloud.
func (i Inert) settingsOn(provider string, written cluster.ProviderSettings) cluster.ProviderSettings {
	settings := cluster.ProviderSettings{}
	names := cloudFields()
	for field, value := range fieldsOf(&i) {
		if provider == cluster.CloudProvider && names[field] != "" {
			settings[names[field]] = value
		}
	}
	return merge(settings, written)
}

// mayRunInCloud is false if the definition says, by itself, that its nodes are elsewhere.
func (d Definition) mayRunInCloud() bool {
	return slices.Contains([]string{"", cluster.CloudProvider}, d.Provider)
}
