// Package fleet calls the agents of a cluster's nodes, and compares what they report with the cluster's revision.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/host"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Agents calls the agents on nodes.
type Agents interface {
	Apply(context.Context, protocol.Target, protocol.ApplyRequest) ([]protocol.Result, error)
	Undo(context.Context, protocol.Target, protocol.UndoRequest) ([]protocol.Result, error)
	Inspect(context.Context, protocol.Target, protocol.InspectRequest) (protocol.Inspection, error)
	Logs(context.Context, protocol.Target, protocol.LogsRequest) (map[string]string, error)
	Follow(context.Context, protocol.Target, protocol.FollowRequest) (map[string]protocol.LogPiece, error)
	Note(context.Context, protocol.Target, protocol.NoteRequest) (protocol.Note, error)
	Stream(context.Context, protocol.Target, protocol.Command, io.Writer) (protocol.Result, error)
	Job(context.Context, protocol.Target, protocol.JobRequest) (protocol.JobStatus, error)
	Exec(context.Context, protocol.Target, protocol.ExecRequest) (io.ReadCloser, error)
}

// Timeouts says how long things are waited for.
type Timeouts struct {
	// Enrolment is the time for a new node's agent to answer.
	Enrolment time.Duration
	// Unreachable is the time for which an agent may be away during a step.
	Unreachable time.Duration
	// Quorum is the time that a rollback waits for enough voters before it halts.
	Quorum time.Duration
	// Checks is the time that a roll waits for the plugin's checks to be no longer red.
	Checks time.Duration
	// Progress is the time between the first questions of how far a step has come.
	Progress time.Duration
	// Election is the time that a plan gives voters which are running to become ready.
	Election time.Duration
	// AgentStart is the time for an agent that has just been started to give its note.
	AgentStart time.Duration
	// SoakSecond is how long each second of a soak lasts.
	SoakSecond time.Duration
}

// DefaultTimeouts suit real nodes.
func DefaultTimeouts() Timeouts {
	return Timeouts{
		Enrolment:   2 * time.Minute,
		Unreachable: 20 * time.Second,
		Quorum:      15 * time.Second,
		Checks:      30 * time.Second,
		Progress:    5 * time.Second,
		Election:    5 * time.Second,
		AgentStart:  3 * time.Second,
		SoakSecond:  time.Second,
	}
}

// Dependencies are what Fleets works with.
type Dependencies struct {
	Store     *store.Store
	Agents    Agents
	Providers provider.Registry
	Plugins   *plugin.Registry
	Timeouts  Timeouts
}

// Fleets reaches the nodes of any cluster.
type Fleets struct {
	store     *store.Store
	agents    Agents
	providers provider.Registry
	plugins   *plugin.Registry
	timeouts  Timeouts
	// heard maps a node's id to the time of its last event.
	heard sync.Map
}

// New returns the fleets.
func New(d Dependencies) *Fleets {
	return &Fleets{store: d.Store, agents: d.Agents, providers: d.Providers, plugins: d.Plugins, timeouts: d.Timeouts}
}

// MarkHeard notes that a node has just called this worker.
func (s *Fleets) MarkHeard(nodeID string) { s.heard.Store(nodeID, time.Now().UTC()) }

// Forget drops what this worker remembers of a node that is gone.
func (s *Fleets) Forget(nodeID string) { s.heard.Delete(nodeID) }

func (s *Fleets) lastHeard(nodeID string) time.Time {
	value, _ := s.heard.Load(nodeID)
	heard, _ := value.(time.Time)
	return heard
}

// Fleet is one cluster's nodes and secrets, as they were on record when it was opened.
type Fleet struct {
	// Nodes maps the names of the nodes to their records.
	Nodes map[string]store.Node

	uid    string
	fleets *Fleets
	vault  *secret.Vault
}

// Open takes the cluster's definitions so as to hide their sensitive settings in what nodes say.
func (s *Fleets) Open(ctx context.Context, uid string, definitions ...*cluster.Cluster) (*Fleet, error) {
	return s.open(ctx, s.store, uid, definitions)
}

// OpenToLook is Open for those who may run beside a change. It stores no secret, lest it bring back one that is deleted.
func (s *Fleets) OpenToLook(ctx context.Context, uid string, definitions ...*cluster.Cluster) (*Fleet, error) {
	return s.open(ctx, forgetful{s.store}, uid, definitions)
}

type forgetful struct{ secret.Keeper }

func (forgetful) KeepSecret(_ context.Context, _, _, value string) (string, error) { return value, nil }

func (s *Fleets) open(ctx context.Context, keeper secret.Keeper, uid string, definitions []*cluster.Cluster) (*Fleet, error) {
	nodes, err := s.store.Nodes(ctx, uid)
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's nodes: %w", err)
	}
	vault, err := secret.Open(ctx, keeper, uid, definitions...)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's secrets: %w", err)
	}
	return &Fleet{Nodes: nodes, uid: uid, fleets: s, vault: vault}, nil
}

// Has reports whether a node is on record.
func (f *Fleet) Has(node string) bool {
	_, exists := f.Nodes[node]
	return exists
}

// FillSecrets returns a copy of a value with its placeholders filled in for a node.
func FillSecrets[T any](ctx context.Context, f *Fleet, node string, value T) (T, error) {
	record := f.Nodes[node]
	return secret.Resolve(ctx, f.vault, cluster.Instance{Name: node, IP: record.Address, PublicIP: record.PublicAddress}, value)
}

// Redact hides the cluster's secrets in text that came from a node.
func (f *Fleet) Redact(text string) string { return f.vault.Redact(text) }

// AlsoHide has Redact hide more values.
func (f *Fleet) AlsoHide(values []string) { f.vault.AlsoHide(values) }

// Failure turns the end of a call on a node into a *wire.Failure without secrets, or nil if all went well.
func (f *Fleet) Failure(node string, results []protocol.Result, err error) error {
	if boot, failed := errors.AsType[*provider.BootError](err); failed {
		return &wire.Failure{Node: node, Cause: f.Redact(err.Error()), Output: f.Redact(boot.Console)}
	}
	if err != nil {
		_, namesHost := errors.AsType[*host.Error](err)
		if on := f.Nodes[node].Host; on != "" && !namesHost {
			err = &host.Error{Name: on, Err: err}
		}
		return &wire.Failure{Node: node, Cause: f.Redact(err.Error()), Unreachable: errors.Is(err, protocol.ErrUnreachable)}
	}
	if len(results) == 0 {
		return nil
	}
	last := results[len(results)-1]
	if last.Error == "" {
		return nil
	}
	return &wire.Failure{Node: node, Step: last.Summary, Cause: f.Redact(last.Error), Output: f.Redact(last.Output)}
}
