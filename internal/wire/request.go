package wire

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/hook"
	"caravan/internal/template"
)

// Request asks for one change of a cluster.
type Request struct {
	Kind string `json:"kind" enum:"apply,create,scale,replace,restart,hook,delete,retry,abandon,operation,restore,recover,roll,stop,start,rotate,adopt,retire,exec"`
	// Key makes the request safe to send again.
	Key string `json:"idempotency_key,omitempty" maxLength:"200"`
	// Cluster is the desired cluster, for apply, create and adopt.
	Cluster *cluster.Cluster `json:"cluster,omitempty"`
	// Templates are those that Cluster was made from. The cluster keeps them.
	Templates template.Copies `json:"template_copies,omitempty" hidden:"true"`
	// Counts maps groups to their sizes, for scale and for a create from a template.
	Counts map[string]int `json:"counts,omitempty"`
	// Remove names nodes that must go. For replace, they get successors.
	Remove []string `json:"remove,omitempty"`
	// RemoveNoOthers refuses the change if it would remove a member that Remove does not name.
	RemoveNoOthers bool `json:"remove_no_others,omitempty"`
	// KeepMachines leaves nodes in place whose group has got another flavor or machine image.
	KeepMachines bool `json:"keep_machines,omitempty" hidden:"true"`
	// Stage is pre or post, for a hook run.
	Stage string `json:"stage,omitempty"`
	// Strict refuses the change if it would skip a script.
	Strict bool `json:"strict,omitempty"`
	// ConfigMaps, in a preview, stands in for the project's stored scripts.
	ConfigMaps hook.Set `json:"-"`
	// After lists the changes, of clusters that this one uses, that the same apply has asked for.
	After []Awaited `json:"after,omitempty" hidden:"true"`
	// Outlook, in a preview, stands in for what is stored of other clusters.
	Outlook Outlook `json:"-"`
	// Operation is one of the plugin's. Parameters are its own, or a restore's.
	Operation  string            `json:"operation,omitempty" maxLength:"64"`
	Parameters map[string]string `json:"parameters,omitempty" maxProperties:"100"`
	// Backup is the id of the one that a restore or a create starts from. A restore also takes LatestBackup.
	Backup string `json:"backup,omitempty" maxLength:"64"`
	// PointInTime has the archived log replayed on top of the backup: up to a time, or with LatestBackup to its end.
	PointInTime string `json:"point_in_time,omitempty" maxLength:"64"`
	// Image, in a restore, becomes the image of every group.
	Image string `json:"image,omitempty"`
	// Roll says what a roll does. It makes a hook run go from node to node too.
	Roll *Roll `json:"roll,omitempty"`
	// Command is what an exec runs, on one node. No shell reads it.
	Command []string `json:"command,omitempty" maxItems:"1000"`
	// Rotate says which secrets a rotation replaces. Until is, for the CA, the last phase to go through.
	Rotate string `json:"rotate,omitempty" maxLength:"64"`
	Until  string `json:"until,omitempty" maxLength:"64"`
	// From lists, for an adoption, where members of the running cluster take clients, as HOST:PORT.
	From []string `json:"from,omitempty"`
	// Trial marks the throwaway cluster in which a backup is verified. It runs none of the user's scripts.
	Trial bool `json:"trial,omitempty" hidden:"true"`
	// KeepSecrets leaves the user's secrets and the links at the values that the cluster has, as a request without a cluster does.
	KeepSecrets bool `json:"keep_secrets,omitempty" hidden:"true"`
	// Nodes limits a restart, a roll, a start or a hook run. For a recover, it names the node whose data is taken.
	Nodes      []string `json:"nodes,omitempty"`
	IfRevision *int     `json:"if_revision,omitempty"`
	KeepFailed bool     `json:"keep_failed,omitempty"`
	// IfPlan refuses the change unless its plan has this digest. With that preview's PlanInputs, the refusal says what differs.
	IfPlan     string            `json:"if_plan,omitempty" maxLength:"64"`
	PlanInputs map[string]string `json:"plan_inputs,omitempty" maxProperties:"5000"`
	// AllowDataLoss lets the change destroy what may be the last copy of data.
	AllowDataLoss bool `json:"allow_data_loss,omitempty"`
	// IgnoreChecks names checks of the plugin's that do not keep nodes from being restarted while they are red.
	IgnoreChecks []string `json:"ignore_checks,omitempty" maxItems:"20"`
	// Unattended says that nobody has looked at the plan, so that any doubt about data refuses it.
	Unattended bool `json:"unattended,omitempty"`
	// Heals marks the reactor's replacement of a dead node.
	Heals bool `json:"heals,omitempty" hidden:"true"`
	// Set names the set whose apply has made the request.
	Set string `json:"set,omitempty" hidden:"true"`
	// Override is an admin's reason to have the change wait for no approval and no window.
	Override string `json:"override,omitempty"`
}

// AsksTheSame reports whether a request that is sent again under its key is still the same request.
func (r Request) AsksTheSame(earlier Request) bool {
	// An apply is told anew which nodes go, by whatever plan is made then.
	sameRemoval := r.Kind == KindApply || slices.Equal(r.Remove, earlier.Remove)
	sameCluster := document.ValueOf(r.Cluster) == document.ValueOf(earlier.Cluster)
	sameOperation := r.Operation == earlier.Operation && maps.Equal(r.Parameters, earlier.Parameters)
	sameSource := r.Backup == earlier.Backup && r.PointInTime == earlier.PointInTime && r.Image == earlier.Image &&
		slices.Equal(r.From, earlier.From)
	sameScripts := r.Stage == earlier.Stage && document.ValueOf(r.Roll) == document.ValueOf(earlier.Roll)
	sameCommand := slices.Equal(r.Command, earlier.Command)
	sameRotation := r.Rotate == earlier.Rotate && r.Until == earlier.Until
	return r.Kind == earlier.Kind && sameOperation && sameSource && sameScripts && sameRotation && sameRemoval && sameCluster &&
		sameCommand && maps.Equal(r.Counts, earlier.Counts) && slices.Equal(r.Nodes, earlier.Nodes)
}

// Replaces reports whether the request takes the place of one that a set has left waiting for the same cluster.
// Files that describe a cluster also call off its pruning by any other set.
func (r Request) Replaces(waiting Request) bool {
	isPruning := waiting.Kind == KindDelete
	return waiting.Set != "" && (waiting.Set == r.Set || isPruning && r.Kind == KindApply)
}

// Submission is a request on its way through Temporal.
type Submission struct {
	Request
	Actor string `json:"actor,omitempty"`
	// Own is set when the actor is a part of Caravan. A token may have the same name.
	Own bool `json:"own,omitempty"`
	// IfIdle refuses the request rather than queue it behind another change.
	IfIdle bool `json:"if_idle,omitempty"`
	// Sealed replaces Cluster, Templates, After, Parameters, Roll and Command, which may hold passwords, with their encryption.
	Sealed []byte `json:"sealed,omitempty"`
}

// Summary says in a few words what is asked for.
func (r Request) Summary() string {
	words := strings.Fields(r.Kind + " " + r.Stage + " " + r.Operation + " " + r.Rotate)
	if r.Cluster != nil {
		words = append(words, r.Cluster.PluginName, r.Cluster.PluginVersion)
		for _, group := range r.Cluster.NodeGroups {
			words = append(words, fmt.Sprintf("%s=%d", group.Name, group.Count))
		}
	}
	for _, group := range slices.Sorted(maps.Keys(r.Counts)) {
		words = append(words, fmt.Sprintf("%s=%d", group, r.Counts[group]))
	}
	if r.Roll != nil {
		words = append(words, r.Roll.words()...)
	}
	if len(r.Command) > 0 {
		words = append(words, ProgramOf(r.Command))
	}
	if r.Backup != "" {
		words = append(words, "from", r.Backup)
	}
	if r.PointInTime != "" {
		words = append(words, "until", r.PointInTime)
	}
	if len(r.From) > 0 {
		words = append(words, "from", strings.Join(r.From, ","))
	}
	if len(r.Remove) > 0 && !KindOf(r.Kind).Replaces {
		words = append(words, "without")
	}
	return Abridge(strings.Join(slices.Concat(words, r.Remove, r.Nodes), " "), 200)
}

// Abridge cuts text to a length, and shows that it did.
func Abridge(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}

// Ticket is an admitted request, waiting for its turn. The request itself is in the store.
type Ticket struct {
	ID      string     `json:"id"`
	Cluster ClusterRef `json:"cluster"`
	Kind    string     `json:"kind"`
	Summary string     `json:"summary"`
	// Known is set when the request had been admitted before, and its change has begun.
	Known bool `json:"known,omitempty"`
	// Held is set while the change waits outside the queue, and WasHeld once it has done so.
	Held    bool `json:"held,omitempty"`
	WasHeld bool `json:"was_held,omitempty"`
}

// LifecycleInput starts or continues a ClusterLifecycle.
type LifecycleInput struct {
	ClusterRef
	// Requests are admitted at the start. They let any Temporal client make a cluster.
	Requests []Submission `json:"requests,omitempty"`
	Queue    []Ticket     `json:"queue,omitempty"`
	// Last describes the change before this run, for the Web UI.
	Last string `json:"last,omitempty"`
}
