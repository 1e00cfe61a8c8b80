package wire

import (
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/template"
)

// APIPrefix starts every route of the API.
const APIPrefix = "/api/v1"

// ProjectHeader lets an admin act in another project than the token's.
const ProjectHeader = "Caravan-Project"

// Error is the body of every failed call.
type Error struct {
	Status   int          `json:"status"`
	Message  string       `json:"message"`
	Problems problem.List `json:"problems,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// GetStatus returns the HTTP status.
func (e *Error) GetStatus() int { return e.Status }

// ServerStatus describes a running control plane.
type ServerStatus struct {
	Version         string `json:"version"`
	PID             int    `json:"pid"`
	APIURL          string `json:"api_url"`
	UIURL           string `json:"ui_url"`
	TemporalAddress string `json:"temporal_address"`
	// Project is the caller's.
	Project string `json:"project,omitempty"`
	// TokenFile is filled in by the CLI, for a control plane on its own machine.
	TokenFile string `json:"token_file,omitempty"`
}

// ClusterState is what Caravan knows of a cluster beyond its definition.
type ClusterState struct {
	UID               string    `json:"uid"`
	Project           string    `json:"project"`
	Status            string    `json:"status"`
	StatusDescription string    `json:"status_description"`
	Revision          int       `json:"revision"`
	CreatedAt         time.Time `json:"created_at"`
	UpdatedAt         time.Time `json:"updated_at"`
}

// ClusterSummary is one row of the list of clusters.
type ClusterSummary struct {
	Name          string `json:"name"`
	PluginName    string `json:"plugin_name"`
	PluginVersion string `json:"plugin_version"`
	NodeCount     int    `json:"node_count"`
	ClusterState
	// Health is set in every row of the list.
	Health *HealthSummary `json:"health,omitempty"`
}

// ClusterView is a cluster with its state.
type ClusterView struct {
	cluster.Cluster
	ClusterState
	Endpoints map[string]string `json:"endpoints,omitempty"`
	Try       []string          `json:"try,omitempty"`
	Health    *Health           `json:"health,omitempty"`
	// LagsBehind names the templates that have changed since the cluster took them. TemplateCopies has them as they were.
	LagsBehind     []string        `json:"lags_behind,omitempty"`
	TemplateCopies template.Copies `json:"-"`
	// Held lists the changes that wait outside the queue.
	Held []Change `json:"held,omitempty"`
	// CARotation is the last step that is done of a rotation of the CA that is under way.
	CARotation string `json:"ca_rotation,omitempty" enum:"trust,issue,switch"`
}

// Health is a cluster as it is at this moment.
type Health struct {
	Status string         `json:"status"`
	Leader string         `json:"leader,omitempty"`
	Checks []plugin.Check `json:"checks"`
	Nodes  []NodeHealth   `json:"nodes"`
	// OldMembers are those of a cluster that has been adopted, until they are retired.
	OldMembers []OldMember `json:"old_members,omitempty"`
	// Certificates lists the cluster's own, and those of the agents that answer.
	Certificates []Certificate `json:"certificates,omitempty"`
	// LastBackup is when the last good backup was taken.
	LastBackup time.Time `json:"last_backup,omitzero"`
}

// NodeHealth is one node as it is at this moment.
type NodeHealth struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Role is what the software says that the node does just now.
	Role     string                            `json:"role,omitempty"`
	Services map[string]protocol.ServiceStatus `json:"services,omitempty"`
	Drift    []string                          `json:"drift,omitempty"`
	// Silent is set when the node's agent does not answer.
	Silent bool `json:"silent,omitempty"`
	// Disks has the space of the node's directories for data.
	Disks map[string]protocol.DiskSpace `json:"disks,omitempty"`
	// LastHeard is when this worker last had a beacon from the node.
	LastHeard time.Time `json:"last_heard,omitzero"`
}

// NodeLog is the end of one log.
type NodeLog struct {
	Node string `json:"node"`
	Name string `json:"name"`
	Text string `json:"text"`
	// Saved marks the log of a node that a rollback has released.
	Saved bool `json:"saved,omitempty"`
}

// PluginSummary is one row of the list of plugins.
type PluginSummary struct {
	Name      string   `json:"name"`
	Title     string   `json:"title,omitempty"`
	Versions  []string `json:"versions,omitempty"`
	Processes []string `json:"processes,omitempty"`
	// Converts is set if it makes a cluster from the software's own config file.
	Converts bool `json:"converts,omitempty"`
	// Error says why an external plugin cannot be loaded.
	Error string `json:"error,omitempty"`
}

// PluginLabels maps a version of a plugin, or "" for the plugin itself, to what a project has set for that.
type PluginLabels map[string]PluginLabel

// PluginLabel is Sahara's. A plugin that is disabled makes and scales no clusters; one that is hidden only says so.
type PluginLabel struct {
	Disabled bool `json:"disabled,omitempty"`
	Hidden   bool `json:"hidden,omitempty"`
}

// ConvertRequest carries a config file of the software itself.
type ConvertRequest struct {
	// Name is the cluster's.
	Name          string        `json:"name"`
	PluginVersion string        `json:"plugin_version,omitempty"`
	File          document.File `json:"file"`
}

// Converted is a cluster made from a config file, with a note on each setting that was not carried over.
type Converted struct {
	Cluster cluster.Cluster `json:"cluster"`
	Notes   []plugin.Note   `json:"notes,omitempty"`
}

// ExecRequest runs a program on a node; by default, the first that answers.
type ExecRequest struct {
	Node  string   `json:"node,omitempty"`
	Args  []string `json:"args" minItems:"1"`
	Stdin []byte   `json:"stdin,omitempty"`
	// Unprivileged runs it as the account of the node's services, if they have one.
	Unprivileged bool `json:"unprivileged,omitempty"`
	// Override is an admin's reason to run it although the cluster requires approval.
	Override string `json:"override,omitempty"`
}

// ChangeRequest is the body of a call that changes one cluster.
type ChangeRequest struct {
	Request
	// Template names a cluster template, for a create without Cluster.
	Template string `json:"template,omitempty"`
	DryRun   bool   `json:"dry_run,omitempty"`
}

// ChangeReply says what a request would do and, unless it was a dry run or changes nothing, which change does it.
type ChangeReply struct {
	// Preview is absent when the request waits behind another change.
	Preview *Preview `json:"preview,omitempty"`
	Change  *Change  `json:"change,omitempty"`
}

// ApplyRequest carries a user's files as they are.
type ApplyRequest struct {
	Files  []document.File `json:"files,omitempty" maxItems:"2000"`
	DryRun bool            `json:"dry_run,omitempty"`
	Key    string          `json:"idempotency_key,omitempty" maxLength:"100"`
	// Confirmed maps a cluster to the nodes that the caller agrees to lose. Other removals are refused, unless AllowRemoval is set.
	Confirmed    map[string][]string `json:"confirmed,omitempty"`
	AllowRemoval bool                `json:"allow_removal,omitempty"`
	IfRevision   *int                `json:"if_revision,omitempty"`
	KeepFailed   bool                `json:"keep_failed,omitempty"`
	// IfPlans refuses the apply unless each cluster that would change has a plan with one of these digests.
	IfPlans []string `json:"if_plans,omitempty" maxItems:"200"`
	// ConfirmedPlans holds the digests of the plans that the caller has been shown and agrees to.
	ConfirmedPlans []string `json:"confirmed_plans,omitempty" maxItems:"401"`
	// ConfirmUpgrades has an upgrade that cannot be undone wait for agreement too.
	ConfirmUpgrades bool `json:"confirm_upgrades,omitempty"`
	AllowDataLoss   bool `json:"allow_data_loss,omitempty"`
	// IgnoreChecks is that of each cluster's request.
	IgnoreChecks []string `json:"ignore_checks,omitempty" maxItems:"20"`
	// Strict makes a script that would be skipped an error.
	Strict bool `json:"strict,omitempty"`
	// AdoptFrom makes the one cluster in the files join the running one that has members at these addresses.
	AdoptFrom []string `json:"adopt_from,omitempty" maxItems:"64"`
	// RefreshTemplates takes a cluster's templates as they are now, not as it has kept them.
	RefreshTemplates bool `json:"refresh_templates,omitempty"`
	// Override is that of each cluster's request.
	Override string `json:"override,omitempty"`
	// Set names the set that all the documents join. Prune deletes what that has applied before, and the files now lack.
	Set   string `json:"set,omitempty"`
	Prune bool   `json:"prune,omitempty"`
	// SavePlan has a dry run return its plan. Plan applies such a one, in the place of files and of all that shapes a plan.
	SavePlan bool        `json:"save_plan,omitempty"`
	Plan     *PlanTicket `json:"plan,omitempty"`
}

// Applied is what became of one document.
type Applied struct {
	template.Result
	ChangeReply
	// SigningSecret is one that Caravan has just made for a notification. It is never shown again.
	SigningSecret string `json:"signing_secret,omitempty"`
	// Provider is that of a cluster's file.
	Provider string `json:"-"`
}

// ApplyReply lists what became of each document.
type ApplyReply struct {
	Items []Applied `json:"items"`
	// Unconfirmed is set when nothing was done because a plan needs the caller's agreement.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Pruning is the digest of all that is pruned, for ConfirmedPlans.
	Pruning string     `json:"pruning,omitempty"`
	Plan    *SavedPlan `json:"plan,omitempty"`
}
