package protocol

import "path"

// Port is where an agent listens.
const Port = 7169

// StateDir is the agent's directory inside a node's.
const StateDir = ".agent"

// A node's disks are in these directories of its own: those of a mapping, and those of volumes_per_node.
const (
	DisksDir   = "disks"
	VolumesDir = "volumes"
)

// Where things go on a host of the ssh provider.
const (
	HostProgram = "/opt/caravan-agent/bin/caravan-agent"
	HostDir     = "/var/lib/caravan-agent"
	HostRoot    = HostDir + "/node"
	HostVolumes = HostDir + "/volumes"
)

// ScriptsDir holds the pre- and post-process scripts: under a node's root, or on a host of its own under /.
const ScriptsDir = "etc/bkeagent/scripts/"

// HostVolume is the directory of a volume on its host.
func HostVolume(id string) string { return path.Join(HostVolumes, path.Base(id)) }

// What `caravan-agent host` can be asked to do.
const (
	// HostProbe reports, and then greets one caller at the agent's port if that is free.
	HostProbe = "probe"
	// HostInstall makes the node or adopts it, and leaves this very program running as its agent.
	HostInstall = "install"
	// HostUpgrade is HostInstall for a node that must exist.
	HostUpgrade = "upgrade"
	HostStart   = "start"
	// HostRemove does nothing unless the host has the node that is named.
	HostRemove        = "remove"
	HostMakeVolume    = "make-volume"
	HostArchiveVolume = "archive-volume"
	HostDeleteVolume  = "delete-volume"
)

// HostGreeting is the line after which the reply begins; a login's own scripts may print before it.
const HostGreeting = "caravan-agent answers\n"

// HostRequest is the first line of the standard input of `caravan-agent host`. A volume's seed follows it.
type HostRequest struct {
	Verb   string `json:"verb"`
	Config Config `json:"config"`
	// CADigest, Programs and Checks are for a probe. Each program has more directories to look for it in.
	CADigest string              `json:"ca_digest,omitempty"`
	Programs map[string][]string `json:"programs,omitempty"`
	Checks   []HostCheck         `json:"checks,omitempty"`
	Volume   string              `json:"volume,omitempty"`
	Seeded   bool                `json:"seeded,omitempty"`
	// LoginEnvironment holds the assignments of the login that sudo has dropped or replaced.
	LoginEnvironment []string `json:"login_environment,omitempty"`
}

// HostCheck is a script for sh that judges the host.
type HostCheck struct {
	Name   string   `json:"name"`
	Script string   `json:"script"`
	Args   []string `json:"args,omitempty"`
}

// HostCheckResult is how such a script ended. The code is negative if it did not end by itself.
type HostCheckResult struct {
	Name     string `json:"name"`
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output,omitempty"`
}

// HostFacts is the reply to a probe.
type HostFacts struct {
	VCPUs   int  `json:"vcpus"`
	RAMMiB  int  `json:"ram"`
	FreeMiB int  `json:"free"`
	Systemd bool `json:"systemd"`
	// Node is the id of the node that is installed. Outdated is set if its agent is another build than the probe.
	Node     string `json:"node,omitempty"`
	Outdated bool   `json:"outdated,omitempty"`
	// Obstacle is a file or directory that is in a node's way, and is not Caravan's.
	Obstacle  string   `json:"obstacle,omitempty"`
	Listening []int    `json:"listening,omitempty"`
	Missing   []string `json:"missing,omitempty"`
	// GatewayError says why the workers cannot be reached, and ListenError why the agent's port cannot be opened.
	GatewayError string `json:"gateway_error,omitempty"`
	ListenError  string `json:"listen_error,omitempty"`
	// WhyNoLimits is set if a node could not enforce Limits.
	WhyNoLimits string `json:"why_no_limits,omitempty"`
	// Machine is the same by whichever name or address the machine is reached, until it restarts.
	Machine string `json:"machine,omitempty"`
	// Addresses are those of its interfaces.
	Addresses []string `json:"addresses,omitempty"`
	// Checks answers those of the request.
	Checks []HostCheckResult `json:"checks,omitempty"`
}
