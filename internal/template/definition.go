// Package template holds node group templates and cluster templates:
// what they say, who sees them, and what cluster they make.
package template

import (
	"time"

	"caravan/internal/cluster"
	"caravan/internal/document"
)

// Kinds of document.
const (
	KindNodeGroup = "NodeGroupTemplate"
	KindCluster   = "ClusterTemplate"
	// KindClusterFile is no template, but a cluster that may build on them.
	KindClusterFile = "Cluster"
)

// Template is a stored definition.
type Template struct {
	ID string `json:"id"`
	// Project is empty for a default that all projects share.
	Project   string `json:"project"`
	IsDefault bool   `json:"is_default"`
	// Set is the directory, or the plugin's bundle, that a default was synced from.
	Set string `json:"set,omitempty"`
	Definition
	// Uses maps the names of the node group templates that it refers to, to their ids.
	Uses      map[string]string `json:"uses,omitempty"`
	CreatedAt time.Time         `json:"created_at"`
	UpdatedAt time.Time         `json:"updated_at"`
}

// Definition is what a template's file says.
// A node group template has the fields of Group, a cluster template those of Topology.
type Definition struct {
	Kind          string `json:"kind"`
	Name          string `json:"name" file:"required"`
	Description   string `json:"description,omitempty"`
	PluginName    string `json:"plugin_name"`
	PluginVersion string `json:"plugin_version" alias:"hadoop_version"`
	IsPublic      bool   `json:"is_public,omitempty"`
	IsProtected   bool   `json:"is_protected,omitempty"`
	Group
	Topology
	Inert
}

// Group is the part of a node group that a template can supply.
type Group struct {
	NodeProcesses      []string          `json:"node_processes,omitzero"`
	Flavor             string            `json:"flavor,omitempty" alias:"flavor_id"`
	Image              string            `json:"image,omitempty" alias:"image_id"`
	NodeConfigs        cluster.Configs   `json:"node_configs,omitempty"`
	AntiAffinityGroup  string            `json:"anti_affinity_group,omitempty"`
	HostLabels         map[string]string `json:"host_labels,omitempty"`
	BlockDeviceMapping document.Value    `json:"block_device_mapping,omitempty"`
	VolumesPerNode     *int              `json:"volumes_per_node,omitempty"`
	VolumesSize        int               `json:"volumes_size,omitempty"`
	Extra              cluster.Extra     `json:"extra,omitempty"`
	// ProviderSettings are, like Extra, the whole cluster's at the top of a cluster's definition.
	ProviderSettings cluster.ProviderSettings `json:"provider_settings,omitempty"`
}

// Topology is the part of a cluster that a template can supply.
type Topology struct {
	Provider         string          `json:"provider,omitempty"`
	DefaultImage     string          `json:"default_image,omitempty" alias:"default_image_id"`
	RollingBatchSize int             `json:"rolling_batch_size,omitempty"`
	SoakSeconds      *int            `json:"soak_seconds,omitempty"`
	Unprivileged     *bool           `json:"unprivileged,omitempty"`
	EnforceFlavors   *bool           `json:"enforce_flavors,omitempty"`
	FailureDomain    string          `json:"failure_domain,omitempty"`
	ClusterConfigs   cluster.Configs `json:"cluster_configs,omitempty"`
	// AntiAffinity lists processes; the groups that run any of them form one anti-affinity group.
	AntiAffinity []string              `json:"anti_affinity,omitempty"`
	NodeGroups   []Entry               `json:"node_groups,omitempty"`
	Addons       []cluster.Addon       `json:"addons,omitzero"`
	Backup       *cluster.BackupPolicy `json:"backup,omitempty"`
	Certificates *cluster.Certificates `json:"certificates,omitempty"`
	Links        cluster.Links         `json:"links,omitempty"`
	Policy       *cluster.Policy       `json:"policy,omitempty"`
}

// Entry is one group of a cluster template. Its own fields override those of the template that it refers to.
type Entry struct {
	Name     string `json:"name" file:"required"`
	Count    *int   `json:"count,omitempty"`
	Template string `json:"node_group_template,omitempty" alias:"node_group_template_id"`
	Group
	Inert
}

// Inert holds the fields of Sahara's templates that mean nothing on the user's own machines.
// They are kept, so that a file survives a round trip, and a cloud takes those in cloudFields as settings.
type Inert struct {
	AutoSecurityGroup          document.Value `json:"auto_security_group,omitempty"`
	AvailabilityZone           document.Value `json:"availability_zone,omitempty"`
	BootFromVolume             document.Value `json:"boot_from_volume,omitempty"`
	BootVolumeAvailabilityZone document.Value `json:"boot_volume_availability_zone,omitempty"`
	BootVolumeLocalToInstance  document.Value `json:"boot_volume_local_to_instance,omitempty"`
	BootVolumeType             document.Value `json:"boot_volume_type,omitempty"`
	DomainName                 document.Value `json:"domain_name,omitempty"`
	FloatingIPPool             document.Value `json:"floating_ip_pool,omitempty"`
	IsProxyGateway             document.Value `json:"is_proxy_gateway,omitempty"`
	NeutronManagementNetwork   document.Value `json:"neutron_management_network,omitempty"`
	SecurityGroups             document.Value `json:"security_groups,omitempty"`
	Shares                     document.Value `json:"shares,omitempty"`
	UseAutoconfig              document.Value `json:"use_autoconfig,omitempty"`
	UserKeypairID              document.Value `json:"user_keypair_id,omitempty"`
	VolumeLocalToInstance      document.Value `json:"volume_local_to_instance,omitempty"`
	VolumeMountPrefix          document.Value `json:"volume_mount_prefix,omitempty"`
	// VolumeSize is how Sahara's own templates misspell volumes_size.
	VolumeSize              document.Value `json:"volume_size,omitempty"`
	VolumeType              document.Value `json:"volume_type,omitempty"`
	VolumesAvailabilityZone document.Value `json:"volumes_availability_zone,omitempty"`
}

// Label names the template in a message.
func (d Definition) Label() string { return KindName(d.Kind) + " " + d.Name }

// KindName is a kind in plain words.
func KindName(kind string) string {
	switch kind {
	case KindNodeGroup:
		return "node group template"
	case KindCluster:
		return "cluster template"
	}
	return "template"
}
