package plugin

import (
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/secret"
)

// Layout is the desired state of a whole cluster.
type Layout struct {
	Nodes map[string]NodeState `json:"nodes,omitempty"`
	// Sets divides the services, in the order in which they start and roll. GoingBack is the order for a step
	// to an older version, and by default the reverse.
	Sets      []Set    `json:"sets,omitempty"`
	GoingBack []string `json:"going_back,omitempty"`
	// Certificates declares those beside the nodes' and the clients' usual ones, by name.
	Certificates map[string]secret.Certificate `json:"certificates,omitempty"`
	// Endpoints are the addresses that users need, by name.
	Endpoints map[string]string `json:"endpoints,omitempty"`
	// Try is a command that works in "caravan cluster exec".
	Try []string `json:"try,omitempty"`
	// ExecSet names the set on whose nodes "caravan cluster exec" runs, unless the user names a node.
	ExecSet string `json:"exec_set,omitempty"`
	// Credentials maps a file name to what a client needs in it. It may hold placeholders, and CredentialsDir.
	Credentials map[string]string `json:"credentials,omitempty"`
}

// HasArchive reports whether any node ships its log.
func (l Layout) HasArchive() bool {
	for _, state := range l.Nodes {
		if state.Archive != "" {
			return true
		}
	}
	return false
}

// CredentialsDir stands for the directory that the credentials are saved in.
const CredentialsDir = "${CREDENTIALS_DIR}"

// NodeState is the desired state of one node.
type NodeState struct {
	// Disks are directories for data, under the node's root.
	Disks []string `json:"disks,omitempty"`
	// Owns lists the directories that belong to the plugin's account, if those are not just the disks.
	Owns     []string           `json:"owns,omitempty"`
	Files    []File             `json:"files,omitempty"`
	Services []protocol.Service `json:"services,omitempty"`
	// Archive is one of the disks. The agent ships the files that the software puts there to the cluster's archive.
	Archive string `json:"archive,omitempty"`
	// Reloads maps a service to the command that has it read its files again. The command should wait until it has.
	Reloads map[string]protocol.Command `json:"reloads,omitempty"`
	// Env is given to the node's services, steps, probes and "cluster exec".
	Env protocol.Environment `json:"env,omitzero"`
	// Voter marks a member of a majority quorum. Voters change one at a time, and never at the cost of the quorum.
	// In a layout with sets, Caravan sets it.
	Voter bool `json:"voter,omitempty"`
	// Probes are run whenever the cluster is observed.
	Probes map[string]protocol.Probe `json:"probes,omitempty"`
	// Metrics says where Prometheus finds the software's own. A change of it touches no node.
	Metrics []MetricsPage `json:"metrics,omitempty"`
	// Preflight is run with a new image in place, before the services start. It must change nothing.
	Preflight *protocol.Command `json:"preflight,omitempty"`
	// Position says, even without a quorum, how far the node's data has come. It is run only for a recover.
	// The first group of its Expect must be a number.
	Position *protocol.Probe `json:"position,omitempty"`
	// AfterStop ends what the services leave running. "caravan cluster stop" runs it last, and may repeat it.
	AfterStop *protocol.Command `json:"after_stop,omitempty"`
	// Teardown is a script for sh that takes back what the software has done to its host. It runs as root when
	// the node is removed, after its services have ended. The node's files and image may be gone by then.
	Teardown string `json:"teardown,omitempty"`
}

// What a change of a file's content means.
const (
	// Restart, the default, restarts the services that the file concerns.
	Restart = "restart"
	// Reload runs their commands in NodeState.Reloads.
	Reload = "reload"
	// Nothing rewrites the file under the running services.
	Nothing = "nothing"
	// Once writes the file when the node first gets it, and then leaves it to the software.
	Once = "once"
)

// File is a managed file.
type File struct {
	protocol.File
	OnChange string `json:"on_change,omitempty"`
	// Services are those that the file concerns; by default all of the node's.
	Services []string `json:"services,omitempty"`
}

// Restarts reports whether a change of the file restarts services.
func (f File) Restarts() bool { return f.OnChange == "" || f.OnChange == Restart }

// For returns the file as one that concerns only some services.
func (f File) For(services ...string) File {
	f.Services = services
	return f
}

// NewFile returns a file whose change restarts the services.
func NewFile(path, content string) File {
	return File{File: protocol.File{Path: path, Content: content}}
}

// Private returns the file, readable by its owner alone.
func (f File) Private() File {
	f.Mode = 0o600
	return f
}

// Executable returns the file as a program. One in bin/ is on the node's PATH.
func (f File) Executable() File {
	f.Mode = 0o755
	return f
}

// IsExecutable reports whether the file is a program.
func (f File) IsExecutable() bool { return f.Mode&0o100 != 0 }

// With returns the file with another meaning of a change.
func (f File) With(onChange string) File {
	f.OnChange = onChange
	return f
}

// File finds a managed file by path.
func (s NodeState) File(path string) (File, bool) {
	i := slices.IndexFunc(s.Files, func(f File) bool { return f.Path == path })
	if i < 0 {
		return File{}, false
	}
	return s.Files[i], true
}

// Concerned names the services that a file concerns.
func (s NodeState) Concerned(file File) (services []string) {
	for _, service := range s.Services {
		if len(file.Services) == 0 || slices.Contains(file.Services, service.Name) {
			services = append(services, service.Name)
		}
	}
	return services
}

// Service finds a service by name.
func (s NodeState) Service(name string) (protocol.Service, bool) {
	i := slices.IndexFunc(s.Services, func(service protocol.Service) bool { return service.Name == name })
	if i < 0 {
		return protocol.Service{}, false
	}
	return s.Services[i], true
}

// KeepingOnce returns the state with its write-once files and arguments as they are in an earlier one.
func (s NodeState) KeepingOnce(earlier NodeState) NodeState {
	s.Files = slices.Clone(s.Files)
	s.Services = slices.Clone(s.Services)
	for i, file := range s.Files {
		if first, ok := earlier.File(file.Path); ok && file.OnChange == Once {
			s.Files[i].File = first.File
		}
	}
	for i, service := range s.Services {
		if first, ok := earlier.Service(service.Name); ok {
			s.Services[i].OnceArgs = first.OnceArgs
		}
	}
	return s
}
