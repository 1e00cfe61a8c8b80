package enginetest

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/control/shelf"
	"caravan/internal/engine"
	"caravan/internal/engine/enrol"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/rekey"
	"caravan/internal/image"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/secret/pki"
	"caravan/internal/wire"
)

func (h *Harness) buildEngine() {
	const once = time.Nanosecond
	var plugins []plugin.Plugin
	for _, fake := range Plugins() {
		plugins = append(plugins, fake)
	}
	authorities, err := enrol.OpenAuthorities(h.ctx, h.Store, 0)
	require.NoError(h.t, err)
	h.Plugins = plugin.NewRegistry(nil, plugins...)
	h.Files = image.Files{Dir: filepath.Join(h.dir, "images")}
	h.Shelf = &Shelf{Dir: shelf.Dir(filepath.Join(h.dir, "backups"))}
	h.World.download = h.download
	h.providers = provider.Registry{provider.Default: machines{h.World}}
	h.Engine = engine.New(engine.Dependencies{
		Shelf: h.Shelf, Store: h.Store, Plugins: h.Plugins, Files: h.Files, Authorities: authorities, SoakSeconds: 10,
		SecretKey: rekey.Settings{File: h.KeyFile(), OwnsFile: true},
		Agents:    agents{h.World}, Providers: h.providers,
		Timeouts: fleet.Timeouts{
			Enrolment: once, Unreachable: once, Quorum: once, Election: once, SoakSecond: once, AgentStart: once,
			Checks: once, Progress: time.Millisecond,
		},
	})
	h.Engine.Bus.Start(h.ctx, &h.events)

	key, err := pki.NewKey()
	require.NoError(h.t, err)
	csr, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	require.NoError(h.t, err)
	h.World.enrol = func(token string) error {
		_, err := h.Engine.Keys.Enrol(h.ctx, protocol.CertificateRequest{Token: token, CSR: csr, Level: protocol.Level})
		return err
	}
}

// Pieces are the parts of a change, as the workflow's activities call them.
type Pieces struct {
	BindAddresses                                    func(context.Context, wire.Task) (wire.Outline, error)
	Spawn, AwaitAgents, RunSteps, UndoSteps, Release func(context.Context, wire.Task) error
}

// Pieces returns the engine's.
func (h *Harness) Pieces() Pieces {
	e := h.Engine.Runner
	return Pieces{
		BindAddresses: e.BindAddresses, Spawn: e.Spawn, AwaitAgents: e.AwaitAgents,
		RunSteps: e.RunSteps, UndoSteps: e.UndoSteps, Release: e.Release,
	}
}

// Preview says what a request would do.
func (h *Harness) Preview(request wire.Request) (*wire.Preview, error) {
	return h.Engine.Drafts.Preview(h.ctx, h.Ref, request)
}

// Admit queues a request.
func (h *Harness) Admit(request wire.Request) (wire.Ticket, error) {
	return h.Engine.Changes.Admit(h.ctx, h.Ref, h.Engine.Changes.Seal(request, "test"))
}

// Plan plans a change.
func (h *Harness) Plan(id string) (wire.Outline, error) {
	return h.Engine.Runner.Plan(h.ctx, wire.Task{Change: id})
}

// Finish records how a change ended.
func (h *Harness) Finish(ending wire.Ending) wire.Outcome {
	outcome, err := h.Engine.Changes.Finish(h.ctx, ending)
	require.NoError(h.t, err)
	return outcome
}

// Health asks the nodes how they are.
func (h *Harness) Health() *wire.Health {
	view, err := h.Engine.Views.Show(h.ctx, h.Ref, true)
	require.NoError(h.t, err)
	return view.Health
}

// SignOfLife says what shows that a silent node may be alive, or returns "".
func (h *Harness) SignOfLife(node string) string {
	sign, err := h.Engine.Fleets.SignOfLife(h.ctx, h.Ref, node)
	require.NoError(h.t, err)
	return sign
}

// CatchUp brings the records up to date from the nodes.
func (h *Harness) CatchUp(request wire.CatchUpRequest) []wire.CaughtUp {
	reports, err := h.Engine.Notes.Run(h.ctx, request, "test")
	require.NoError(h.t, err)
	return reports
}
