package enginetest

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/control/keyfile"
	"caravan/internal/engine"
	"caravan/internal/engine/bus"
	"caravan/internal/hook"
	"caravan/internal/image"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const clusterName = "c"

// T is a test, or one run of a property test.
type T interface {
	require.TestingT
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
}

// Harness is a control plane with one cluster.
type Harness struct {
	World   *World
	Store   *store.Store
	Engine  *engine.Engine
	Plugins *plugin.Registry
	Files   image.Files
	Shelf   *Shelf
	Ref     wire.ClusterRef
	// Runner carries a change out. By default it calls the engine in the workflow's order.
	Runner func(wire.Ticket)
	// After, if it is set, is called after each piece of a change that the default runner has carried out.
	After func(wire.Task)

	t         T
	ctx       context.Context
	dir       string
	path      string
	events    eventLog
	providers provider.Registry
}

// New returns a control plane with an empty world. None of its waits takes any time.
func New(t T) *Harness {
	dir, err := makeDir()
	require.NoError(t, err)
	h := &Harness{
		World: &World{nodes: map[string]*node{}, volumes: map[string]*disk{}, before: map[string]software{}},
		Ref:   wire.ClusterRef{Project: wire.DefaultProject, Name: clusterName},
		t:     t, ctx: t.Context(), dir: dir,
	}
	h.Runner = h.runInOrder
	t.Cleanup(func() { require.NoError(t, errors.Join(h.Store.Close(), os.RemoveAll(dir))) })
	empty, err := emptyDatabase()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(string(h.KeyFile()), []byte(keyfile.Format([][]byte{FirstKey()})), 0o600))
	h.open(empty)
	return h
}

// Running returns a control plane whose cluster is Active and has taken a write.
func Running(t T, spec *cluster.Cluster) *Harness {
	h := New(t)
	h.Must(Apply(spec))
	// Who was elected depends on the order in which the nodes started.
	h.World.Elect("")
	require.True(t, h.World.Write(h.World.Nodes()...))
	h.World.TakeTrace()
	return h
}

// Apply is the request for a cluster.
func Apply(spec *cluster.Cluster) wire.Request {
	return wire.Request{Kind: wire.KindApply, Cluster: spec}
}

// Replace is the request to give nodes successors.
func Replace(nodes ...string) wire.Request {
	return wire.Request{Kind: wire.KindReplace, Remove: nodes}
}

// Scale is the request to resize a group.
func Scale(group string, count int) wire.Request {
	return wire.Request{Kind: wire.KindScale, Counts: map[string]int{group: count}}
}

// Run carries out a request, and its sequel if it has one. It returns the last change.
func (h *Harness) Run(request wire.Request) store.Change {
	ticket, err := h.Admit(request)
	require.NoError(h.t, err)
	return h.RunAdmitted(ticket)
}

// RunAdmitted is Run for a request that is already queued.
func (h *Harness) RunAdmitted(ticket wire.Ticket) store.Change {
	for {
		h.Runner(ticket)
		change := h.Change(ticket.ID)
		h.t.Logf("%s: %s %s %v", change.Summary, change.State, strings.ReplaceAll(change.Reason(), "\n", " "), change.Leftovers)
		require.True(h.t, change.Finished() || change.Held)
		if change.Next == 0 {
			return change
		}
		ticket.ID = h.Ref.ChangeID(change.ClusterUID, change.Next)
		ticket.Kind = wire.KindApply
	}
}

// Must is Run for a request that has to succeed.
func (h *Harness) Must(request wire.Request) store.Change {
	change := h.Run(request)
	require.Equal(h.t, wire.StateSucceeded, change.State, change.Reason())
	return change
}

// Change reads a change's record.
func (h *Harness) Change(id string) store.Change {
	change, err := h.Store.Change(h.ctx, id)
	require.NoError(h.t, err)
	return change
}

// Record reads the cluster's record, which is empty if there is none.
func (h *Harness) Record() store.Cluster {
	record, err := h.Store.Cluster(h.ctx, h.Ref)
	if !errors.Is(err, store.ErrNotFound) {
		require.NoError(h.t, err)
	}
	return record
}

// Revision reads the cluster's revision, which is empty until it has been Active.
func (h *Harness) Revision() plan.Revision {
	record := h.Record()
	if record.Revision == 0 {
		return plan.Revision{}
	}
	revision, err := h.Store.Revision(h.ctx, record.UID, record.Revision)
	require.NoError(h.t, err)
	return revision
}

// RequireSettled fails the test unless the cluster is Active, and the world is just as its revision says.
func (h *Harness) RequireSettled() {
	record := h.Record()
	revision := h.Revision()
	require.Equal(h.t, wire.StatusActive, record.Status)
	require.Equal(h.t, StateOf(revision), h.World.State())
	require.ElementsMatch(h.t, revision.Cluster.NodeNames(), h.World.Nodes())
	require.Subset(h.t, h.World.Nodes(), h.World.Members())
	keys, err := h.Store.Nodes(h.ctx, record.UID)
	require.NoError(h.t, err)
	require.Len(h.t, keys, len(h.World.Nodes()))
	for _, name := range h.World.Nodes() {
		require.Contains(h.t, keys, name)
		require.True(h.t, h.World.Ready(name), "%s is not ready", name)
	}
}

// UndoScript is the text of the undo of the script that SetScript stores.
const UndoScript = "echo undone"

// SetScript stores a post-process script for every new node.
func (h *Harness) SetScript(text string) {
	stages := []string{hook.Post}
	for _, configMap := range []hook.ConfigMap{
		{Name: "script", Script: &hook.Script{Stages: stages, Text: []byte(text)}},
		{Name: "undo", Script: &hook.Script{Stages: stages, Text: []byte(UndoScript)}},
		{Name: "postprocess-all-config", Config: &hook.Config{Scripts: []hook.Entry{{ScriptName: "script", Undo: "undo"}}}},
	} {
		require.NoError(h.t, h.Store.SaveConfigMap(h.ctx, h.Ref.Project, configMap))
	}
}

// EventTags lists the tags of all events so far.
func (h *Harness) EventTags() []string {
	// Whatever waits for company goes with this.
	last := bus.Parcel{EventBatch: wire.EventBatch{Events: []wire.Event{wire.NewEvent("flush", map[string]any{})}}}
	require.NoError(h.t, h.Engine.Bus.Send(h.ctx, h.Ref.Project, last))
	h.events.mu.Lock()
	defer h.events.mu.Unlock()
	return h.events.tags
}

// eventLog is a bus's outlet.
type eventLog struct {
	mu   sync.Mutex
	tags []string
}

func (l *eventLog) Deliver(_ context.Context, _ string, group []bus.Parcel) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, parcel := range group {
		for _, event := range parcel.Events {
			l.tags = append(l.tags, event.Tag)
		}
	}
	return false, nil
}

func (*eventLog) AwaitRoom(context.Context, string) {}
