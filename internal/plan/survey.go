package plan

import (
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

// Survey is what the nodes reported just before a plan was made.
type Survey struct {
	// Nodes lacks those that were not asked, which count as healthy.
	Nodes map[string]Report `json:"nodes,omitempty"`
	plugin.Facts
}

// Report compares one node with its revision.
type Report struct {
	// Unreachable says why the agent did not answer.
	Unreachable string                            `json:"unreachable,omitempty"`
	Services    map[string]protocol.ServiceStatus `json:"services,omitempty"`
	// IsOff is set if that is because its machine is switched off.
	IsOff bool `json:"is_off,omitempty"`
	// Unready says which service is not doing its job, and why.
	Unready string `json:"unready,omitempty"`
	// Down lists the services that are to blame for that, if it is the fault of some.
	Down []string `json:"down,omitempty"`
	// DriftedFiles maps a path to what is there instead, when that can be shown.
	DriftedFiles    map[string]*string `json:"drifted_files,omitempty"`
	DriftedServices []string           `json:"drifted_services,omitempty"`
	DriftedImage    bool               `json:"drifted_image,omitempty"`
	// SurplusFiles are those of Revision.Surplus that the node has.
	SurplusFiles []string `json:"surplus_files,omitempty"`
	// LostData lists the node's directories that have held data and are empty.
	LostData []string `json:"lost_data,omitempty"`
	// Backlog is set while the node cannot ship its log.
	Backlog *protocol.Backlog `json:"backlog,omitempty"`
	// Outdated is set for an agent that is too old to guard the data.
	Outdated bool `json:"outdated,omitempty"`
	// NoteRevision is the newest revision that the node has been told of.
	NoteRevision int `json:"note_revision,omitempty"`
	// Disks has the space of the node's directories for data.
	Disks map[string]protocol.DiskSpace `json:"disks,omitempty"`
	// Account names the one that has the node's data, if any.
	Account string `json:"account,omitempty"`
	// WhyNoLimits is set if the node cannot enforce its flavor.
	WhyNoLimits string `json:"why_no_limits,omitempty"`
	// CertificateEnds is when that of the agent does.
	CertificateEnds time.Time `json:"certificate_ends,omitzero"`
}

// Healthy reports whether a node answers and all its services are ready.
func (s Survey) Healthy(node string) bool {
	return s.Reachable(node) && s.Nodes[node].Unready == ""
}

// Serves reports whether a node answers and its services of one set are ready.
func (s Survey) Serves(node string, set plugin.Set) bool {
	down := s.Nodes[node].Down
	return s.Healthy(node) || s.Reachable(node) && len(down) > 0 && !slices.ContainsFunc(down, set.Has)
}

// Reachable reports whether a node's agent answers.
func (s Survey) Reachable(node string) bool { return s.Nodes[node].Unreachable == "" }

// Obstacle says why no change can bring a node to its target, or is empty.
func (s Survey) Obstacle(node string) string {
	report := s.Nodes[node]
	if report.Unreachable != "" {
		return "does not answer: " + report.Unreachable
	}
	if len(report.LostData) > 0 {
		return "has lost its data"
	}
	return ""
}

// Workable reports whether a change can work on a node.
func (s Survey) Workable(node string) bool { return s.Obstacle(node) == "" }

// Unchecked lists the nodes that did not answer.
func (s Survey) Unchecked() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Nodes)), s.Reachable)
}

// Off lists the nodes whose machines are switched off.
func (s Survey) Off() []string {
	return keep(s.Unchecked(), func(node string) bool { return s.Nodes[node].IsOff })
}

// TakeFacts sets the facts. A voter that the software does not list is not healthy, however well it runs.
func (s *Survey) TakeFacts(facts plugin.Facts, layout plugin.Layout) {
	s.Facts = facts
	for _, set := range layout.Quorums() {
		listed := facts.Of(set)
		for node, report := range s.Nodes {
			if set.HasVoter(layout.Nodes[node]) && s.Serves(node, set) && listed.Excludes(node) {
				report.Unready = "the software does not list it as a member; replace it"
				report.Down = slices.Concat(report.Down, set.Services)
				s.Nodes[node] = report
			}
		}
	}
}

// Waiting reports whether a node's services run as they should and are still not ready, as during an election.
func (s Survey) Waiting(node string) bool {
	report := s.Nodes[node]
	for _, service := range report.Services {
		if service.PID == 0 {
			return false
		}
	}
	return report.Unready != "" && len(report.Drift()) == 0 && s.Workable(node) && !s.Excludes(node)
}

// Drift names all that differs from the revision.
func (r Report) Drift() []string {
	drift := append(slices.Sorted(maps.Keys(r.DriftedFiles)), r.SurplusFiles...)
	for _, service := range r.DriftedServices {
		drift = append(drift, "service "+service)
	}
	if r.DriftedImage {
		drift = append(drift, protocol.ImageDir)
	}
	return drift
}

// Compare makes a report from what a node should hold, with its secrets filled in, and what it does hold.
func Compare(desired plugin.NodeState, image string, seen protocol.Inspection) Report {
	report := Report{Services: seen.Services, DriftedImage: image != seen.Image, DriftedFiles: map[string]*string{}}
	for _, file := range desired.Files {
		status, exists := seen.Files[file.Path]
		switch {
		case exists && file.OnChange == plugin.Once:
		case !exists || status.Digest != protocol.Digest([]byte(file.Content)):
			report.DriftedFiles[file.Path] = &status.Content
		case status.Mode != file.Permissions():
			report.DriftedFiles[file.Path] = nil
		}
	}
	for _, service := range desired.Services {
		status, defined := seen.Services[service.Name]
		if status.Fingerprint != service.Fingerprint() {
			report.DriftedServices = append(report.DriftedServices, service.Name)
		}
		if !defined {
			report.Unready = service.Name + " is stopped"
		} else if !status.Ready {
			report.Unready = service.Name + ": " + status.Detail
		}
		if !status.Ready {
			report.Down = append(report.Down, service.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(seen.Services)) {
		if _, wanted := desired.Service(name); !wanted {
			report.DriftedServices = append(report.DriftedServices, name)
		}
	}
	report.LostData = seen.LostData
	report.Backlog = seen.Backlog
	report.Outdated = seen.Level < protocol.Level
	report.NoteRevision = seen.NoteRevision
	report.Disks = seen.Disks
	report.Account = seen.Account
	report.WhyNoLimits = seen.WhyNoLimits
	report.CertificateEnds = seen.CertificateEnds
	if len(seen.LostData) > 0 {
		report.Unready = "its data in " + seen.LostData[0] + " is gone; mount its disk again, or replace it with `caravan cluster replace`"
	}
	return report
}
