package cluster

import (
	"maps"

	"caravan/internal/document"
)

// CloudProvider is the one that takes the fields of Sahara's templates as settings.
const CloudProvider = "openstack"

// ProviderSettings say what machines to make. Only the provider knows their meaning.
type ProviderSettings map[string]document.Value

// ProviderSettingsOf returns a group's over the cluster's.
func (c *Cluster) ProviderSettingsOf(group *NodeGroup) ProviderSettings {
	settings := ProviderSettings{}
	maps.Copy(settings, c.ProviderSettings)
	maps.Copy(settings, group.ProviderSettings)
	return settings
}

// Made says what a node's machine was made from. A group that names others has its nodes replaced.
type Made struct {
	// Flavor and Image are as the cluster's file named them.
	Flavor  string `json:"flavor"`
	Image   string `json:"image,omitempty"`
	ImageID string `json:"image_id,omitempty"`
}

// Flavor is the one that a node has, which until it is replaced need not be its group's.
func (n Node) Flavor() string {
	if n.Made != nil {
		return n.Made.Flavor
	}
	return n.Group.Flavor
}
