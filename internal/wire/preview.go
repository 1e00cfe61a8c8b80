package wire

import (
	"cmp"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// Preview is what a request would do.
type Preview struct {
	Cluster string `json:"cluster"`
	// Revision is the one that the preview starts from; 0 means that the cluster would be created.
	Revision int                   `json:"revision"`
	Changed  bool                  `json:"changed"`
	Fields   []cluster.FieldChange `json:"fields,omitempty"`
	Nodes    []NodePreview         `json:"nodes,omitempty"`
	Steps    []StepPreview         `json:"steps,omitempty"`
	Warnings []string              `json:"warnings,omitempty"`
	// Deletes is set when the whole cluster goes.
	Deletes bool `json:"deletes,omitempty"`
	// Digest names this very plan, for Request.IfPlan. Inputs has a digest of each thing that the plan depends on.
	Digest string            `json:"digest,omitempty"`
	Inputs map[string]string `json:"inputs,omitempty"`
	// Losses must be allowed by Request.AllowDataLoss, or the change is refused.
	Losses []Loss `json:"losses,omitempty"`
	// Unchecked lists the nodes that do not answer, and so may differ from what the preview takes them for.
	Unchecked []string `json:"unchecked,omitempty"`
	// NoReturn names an upgrade that cannot be undone.
	NoReturn string `json:"no_return,omitempty"`
	// Confirm says what the change destroys that no node in Nodes stands for. The user is asked first.
	Confirm string `json:"confirm,omitempty"`
	// EndsJobs lists the unfinished jobs whose cluster stops or goes, or whose node goes.
	EndsJobs []string `json:"ends_jobs,omitempty"`
	// NeedsApproval is set when the change would wait for one. StartsAt is when the next window opens, if none is open.
	NeedsApproval bool      `json:"needs_approval,omitempty"`
	StartsAt      time.Time `json:"starts_at,omitzero"`
	// Then is a second change that follows when this one has succeeded.
	Then *Preview `json:"then,omitempty"`
}

// Loss is data of which a change may destroy the last copy.
type Loss struct {
	Node  string `json:"node,omitempty"`
	Cause string `json:"cause"`
	// Fix is a way that keeps the data.
	Fix string `json:"fix,omitempty"`
}

func (l Loss) String() string { return problem.Problem{Path: l.Node, Cause: l.Cause}.String() }

// RefuseLosses returns the losses as problems, or nil if there are none.
func RefuseLosses(losses []Loss) error {
	var problems problem.List
	for _, loss := range losses {
		fix := "pass --allow-data-loss to accept that"
		if loss.Fix != "" {
			fix = loss.Fix + ", or " + fix
		}
		problems.Add(loss.Node, loss.Cause, fix)
	}
	return problems.Err()
}

// AllLosses lists those of the preview and of its sequel.
func (p *Preview) AllLosses() (losses []Loss) {
	for ; p != nil; p = p.Then {
		losses = append(losses, p.Losses...)
	}
	return losses
}

// KeptVolumes lists those that outlive the nodes which the preview and its sequel would remove.
func (p *Preview) KeptVolumes() (names []string) {
	for ; p != nil; p = p.Then {
		for _, node := range p.Nodes {
			names = append(names, node.KeptVolumes...)
		}
	}
	return names
}

// Upgrade returns the upgrade that cannot be undone in the preview or its sequel, or "".
func (p *Preview) Upgrade() string {
	if p == nil {
		return ""
	}
	return cmp.Or(p.NoReturn, p.Then.Upgrade())
}

// What happens to a node, a file or a service.
const (
	ActionAdd     = "add"
	ActionRemove  = "remove"
	ActionUpdate  = "update"
	ActionRestart = "restart"
	ActionReload  = "reload"
)

// NodePreview is what would happen on one node.
type NodePreview struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	// Address is that of a node that exists.
	Address string `json:"address,omitempty"`
	// Stale marks a node that an earlier change left behind.
	Stale bool `json:"stale,omitempty"`
	// Unused marks a new node that a rollback releases before it has run any service.
	Unused bool `json:"unused,omitempty"`
	// Machine says what is made for a new node in a cloud.
	Machine string `json:"machine,omitempty"`
	// DeletedVolumes go with the node, and KeptVolumes outlive it.
	KeptVolumes    []string        `json:"kept_volumes,omitempty"`
	DeletedVolumes []string        `json:"deleted_volumes,omitempty"`
	Image          string          `json:"image,omitempty"`
	OldImage       string          `json:"old_image,omitempty"`
	Disks          []string        `json:"disks,omitempty"`
	Files          []ItemPreview   `json:"files,omitempty"`
	Services       []ItemPreview   `json:"services,omitempty"`
	Scripts        []ScriptPreview `json:"scripts,omitempty"`
}

// ItemPreview is what would happen to a file or a service.
type ItemPreview struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	// Drifted means that the node differs from what Caravan last put there.
	Drifted bool   `json:"drifted,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

// StepPreview is one step, in order of execution.
type StepPreview struct {
	Phase        Phase  `json:"phase"`
	Summary      string `json:"summary"`
	Irreversible bool   `json:"irreversible,omitempty"`
}

// Removed lists the members that the preview and its sequel would remove, and if asked the stale nodes too.
func (p *Preview) Removed(stale bool) (names []string) {
	for ; p != nil; p = p.Then {
		for _, node := range p.Nodes {
			if node.Action == ActionRemove && !node.Unused && (stale || !node.Stale) {
				names = append(names, node.Name)
			}
		}
	}
	return names
}
