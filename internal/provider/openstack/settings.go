package openstack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
)

const settingsPath = "provider_settings."

// settings are a cluster's provider_settings. In a settled order, what they name is named by id.
type settings struct {
	Cloud   string `json:"cloud,omitempty"`
	Image   string `json:"image,omitempty"`
	Network string `json:"network,omitempty"`
	Zone    string `json:"availability_zone,omitempty"`
	KeyPair string `json:"key_pair,omitempty"`

	SecurityGroups []string `json:"security_groups,omitempty"`
	OwnGroup       *bool    `json:"auto_security_group,omitempty"`
	// AllowFrom has the ranges that the own group lets in to the plugin's ports.
	AllowFrom   []string `json:"allow_from,omitempty"`
	AddressPool string   `json:"floating_ip_pool,omitempty"`

	VolumeType     string `json:"volume_type,omitempty"`
	VolumeZone     string `json:"volumes_availability_zone,omitempty"`
	BootFromVolume bool   `json:"boot_from_volume,omitempty"`
	BootVolumeType string `json:"boot_volume_type,omitempty"`
	BootVolumeZone string `json:"boot_volume_availability_zone,omitempty"`
	BootVolumeGiB  int    `json:"boot_volume_size,omitempty"`

	SoftAntiAffinity bool              `json:"soft_anti_affinity,omitempty"`
	ConfigDrive      bool              `json:"config_drive,omitempty"`
	Metadata         map[string]string `json:"metadata,omitempty"`
	BootTimeout      string            `json:"boot_timeout,omitempty"`
}

const (
	defaultBootTimeout = 5 * time.Minute
	maxBootTimeout     = 2 * time.Hour
	maxListed          = 50
)

var metadataKey = regexp.MustCompile(`^[\w:. -]{1,255}$`)

func settingsOf(given cluster.ProviderSettings) (s settings, problems problem.List) {
	problems = document.DecodeValue(document.ValueOf(maps.Collect(maps.All(given))), &s)
	return s, problems
}

func (s settings) encoded() (encoded cluster.ProviderSettings) {
	_ = json.Unmarshal([]byte(document.ValueOf(s)), &encoded)
	return encoded
}

// hasOwnGroup is by default true unless other groups are named, since a project's default one keeps the workers out.
func (s settings) hasOwnGroup() bool {
	return len(s.SecurityGroups) == 0 && s.OwnGroup == nil || s.OwnGroup != nil && *s.OwnGroup
}

func (s settings) bootTimeout() time.Duration {
	timeout, _ := time.ParseDuration(s.BootTimeout)
	return cmp.Or(timeout, defaultBootTimeout)
}

// ImageOf implements provider.Maker.
func (p *Provider) ImageOf(given cluster.ProviderSettings) string { return given["image"].Text() }

// CheckSettings implements provider.Maker.
func (p *Provider) CheckSettings(earlier, c *cluster.Cluster) problem.List {
	problems := checkOwn(settingsPath, c.ProviderSettings)
	name := c.ProviderSettings["cloud"].Text()
	if name == "" {
		problems.Merge(problem.List{{Path: settingsPath + "cloud", Cause: "this field is required", Fix: "name one from `caravan cloud list`"}})
	} else if earlier != nil && earlier.Provider == Name && earlier.ProviderSettings["cloud"].Text() != name {
		problems.Add(settingsPath+"cloud", "this cannot change on an existing cluster", "keep "+earlier.ProviderSettings["cloud"].Text())
	}
	if c.FailureDomain != "" {
		problems.Add("failure_domain", "Nova chooses the hosts", "remove it, and give groups an availability_zone")
	}
	for i, group := range c.NodeGroups {
		at := cluster.GroupPath(i) + "."
		problems = append(problems, checkOwn(at+settingsPath, group.ProviderSettings)...)
		for _, setting := range []string{"cloud", "allow_from", "soft_anti_affinity"} {
			if _, isSet := group.ProviderSettings[setting]; isSet {
				problems.Add(at+settingsPath+setting, "it must be the same for all groups", "move it to the cluster's provider_settings")
			}
		}
		if c.ProviderSettingsOf(&group)["network"].Text() == "" {
			problems.Merge(problem.List{{Path: settingsPath + "network", Cause: "this field is required", Fix: "name the servers' network"}})
		}
		if len(group.HostLabels) > 0 {
			problems.Add(at+"host_labels", "Nova chooses the hosts", "remove them, and use a flavor or an availability_zone")
		}
	}
	return problems
}

func checkOwn(at string, given cluster.ProviderSettings) problem.List {
	s, problems := settingsOf(given)
	if timeout, err := time.ParseDuration(s.BootTimeout); s.BootTimeout != "" && (err != nil || timeout < time.Second || timeout > maxBootTimeout) {
		problems.Add("boot_timeout", "expected a time from 1s to 2h", "write it as in 10m")
	}
	if s.BootVolumeGiB < 0 {
		problems.Add("boot_volume_size", "it is negative", "give it in GiB")
	}
	for i, text := range s.AllowFrom {
		if prefix, err := netip.ParsePrefix(text); err != nil || prefix != prefix.Masked() {
			problems.Add(fmt.Sprintf("allow_from[%d]", i), "this is no range of addresses", "write it as in 192.0.2.0/24")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Metadata)) {
		const maxValue = 255
		if !metadataKey.MatchString(key) || strings.HasPrefix(strings.ToLower(key), "caravan") || len(s.Metadata[key]) > maxValue {
			problems.Add("metadata."+key, "Nova would refuse it, or it is Caravan's own",
				"use a key of letters, digits and : . _ - that does not begin with caravan, and a value of up to 255 bytes")
		}
	}
	if max(len(s.AllowFrom), len(s.SecurityGroups), len(s.Metadata)) > maxListed {
		problems.Add("", fmt.Sprintf("a list has more than %d entries", maxListed), "use fewer")
	}
	for i := range problems {
		problems[i].Path = strings.TrimSuffix(at+problems[i].Path, ".")
	}
	return problems
}

// checkServer refuses an address of the workers that no server could call.
func (p *Provider) checkServer() error {
	host, _, _ := net.SplitHostPort(p.Server)
	address, _ := netip.ParseAddr(host)
	if host == "localhost" || address.IsLoopback() || address.IsUnspecified() {
		return problem.New("servers cannot call the workers at "+p.Server,
			"set agents.listen, and behind NAT agents.advertise, to an address that the cloud's network reaches")
	}
	return nil
}
