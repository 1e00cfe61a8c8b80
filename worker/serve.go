package worker

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"caravan/agent/protocol"
	"caravan/internal/control/build"
	"caravan/internal/control/home"
	"caravan/internal/wire"
	"caravan/worker/api"
	"caravan/worker/internal/dispatch"
	"caravan/worker/internal/gateway"
	"caravan/worker/internal/monitor"
	"caravan/worker/internal/namespace"
	"caravan/worker/internal/stalls"
)

// serve runs until ctx ends or a part fails. The parts stop in reverse, and share shutdown_seconds to finish their work.
func (c *controlPlane) serve(signalled context.Context, access temporalAccess, announce bool) error {
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	grace, endGrace := context.WithCancel(context.Background())
	defer endGrace()
	context.AfterFunc(ctx, func() { time.AfterFunc(c.shutdownTime(), endGrace) })

	metrics := monitor.New()
	access.options.Interceptors = append(access.options.Interceptors, &aroundActivities{monitor: metrics})
	temporal, err := access.dial(ctx)
	if err != nil {
		return err
	}
	defer temporal.Close()
	caExpiry := func() time.Time { return c.engine.Authorities.Issuer().Certificate.NotAfter }
	metrics.Watch(c.store, caExpiry, map[string]func(context.Context) error{
		"database": c.pingStore,
		"temporal": func(ctx context.Context) error { return namespace.Ping(ctx, temporal, access.options.Namespace) },
	})
	apiTLS, err := c.apiTLS()
	if err != nil {
		return err
	}
	agentTLS := c.engine.Authorities.ForAgents(protocol.WorkerName)
	c.keepUpWithRotations(ctx)

	changes := c.newChanges(temporal, access)
	running, err := c.startReactors(ctx, temporal, access.reactorOptions(), changes)
	if err != nil {
		return err
	}
	defer within(2*time.Second, running.stop)
	if err := c.takeOverRestored(ctx, temporal); err != nil {
		return err
	}
	stopGateway, err := listen(ctx, c.agentsListen(), agentTLS, metrics.Count("agents", gateway.New(c.engine, c.clouds)), fail)
	if err != nil {
		return err
	}
	defer stopGateway(grace)
	if err := c.reviveNodes(ctx); err != nil {
		return err
	}
	go c.watchNodes(ctx)
	c.keepHouse(ctx)
	stopWorker, err := c.startWorker(grace, temporal, changes, fail)
	if err != nil {
		return err
	}
	defer stopWorker()
	syncDefaults(ctx, temporal)
	go c.engine.Notifier.Send(ctx, dispatch.Deliveries{Temporal: temporal})
	c.tendBackups(ctx, temporal)
	c.tendJobs(ctx, temporal)
	c.renewCertificates(ctx, changes)
	watcher := &stalls.Watcher{Store: c.store, Temporal: temporal}
	go every(ctx, stalls.Interval, "look for stalled changes", watcher.Round)
	c.wakeHeldChanges(ctx, temporal)
	c.upgradeAgents(ctx)
	c.engine.Watcher.Start(ctx)

	status := c.status(access)
	handler := api.New(api.Server{
		Service:     c.newService(temporal, access, changes, running.reactors),
		Status:      status,
		Sahara:      c.settings.Sahara,
		ReviveNodes: c.reviveNodes,
		Ready:       metrics.Ready(),
		Metrics:     metrics.Metrics(),
	})
	stopAPI, err := listen(ctx, c.apiListen(), apiTLS, metrics.Count("api", handler), fail)
	if err != nil {
		return err
	}
	defer stopAPI(grace)
	if announce {
		if err := c.announce(status); err != nil {
			return err
		}
	}
	slog.Info("Caravan is up", "version", status.Version, "api", status.APIURL, "web_ui", status.UIURL,
		"temporal", status.TemporalAddress, "agents", c.advertisedAgents())
	// Under systemd, the unit counts as started from here on.
	_, _ = daemon.SdNotify(true, daemon.SdNotifyReady)
	<-ctx.Done()
	slog.Info("Caravan is going down; its clusters keep running")
	if signalled.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func (in installation) status(access temporalAccess) wire.ServerStatus {
	return wire.ServerStatus{
		Version:         build.Version(),
		PID:             os.Getpid(),
		APIURL:          in.publicURL(),
		UIURL:           access.uiURL,
		TemporalAddress: access.options.HostPort,
	}
}

func (in installation) shutdownTime() time.Duration {
	return time.Duration(in.settings.ShutdownSeconds) * time.Second
}

// announce tells the CLI on this machine where the worker is, and how to trust it.
func (in installation) announce(status wire.ServerStatus) error {
	running := home.Running{Status: status}
	running.Status.TokenFile = in.tokenFile()
	if in.settings.API.CertFile == "" {
		running.Status.APIURL = in.localURL()
		running.CAFile = in.home.Path(home.CAFile)
	}
	return in.home.Announce(running)
}
