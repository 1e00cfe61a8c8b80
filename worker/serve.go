package worker

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"

	"caravan/activities"
	"caravan/agent/protocol"
	"caravan/internal/build"
	"caravan/internal/wire"
	"caravan/worker/api"
	"caravan/worker/internal/gateway"
	"caravan/workflows"
)

func (c *controlPlane) serve(ctx context.Context) error {
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	temporal, err := client.DialContext(ctx, client.Options{HostPort: c.ports.Temporal(), Namespace: wire.Namespace, Logger: temporallog.NewStructuredLogger(logger)})
	if err != nil {
		return err
	}
	defer temporal.Close()
	reactors, stopReactors, err := c.startReactors(ctx, temporal, client.Options{Namespace: wire.ReactorNamespace, Logger: temporallog.NewStructuredLogger(logger)})
	if err != nil {
		return err
	}
	defer stopReactors()
	status := wire.ServerStatus{
		Version: build.Version(), PID: os.Getpid(),
		APIURL: "http://" + c.ports.API(), UIURL: "http://" + c.ports.UI(), TemporalAddress: c.ports.Temporal(),
	}
	agentTLS, err := c.engine.Authority.TLSConfig(protocol.WorkerName)
	if err != nil {
		return err
	}
	// An agent has no certificate until it has enrolled.
	agentTLS.ClientAuth = tls.VerifyClientCertIfGiven
	failed := make(chan error, 2)
	stopGateway, err := listen(ctx, c.agentsListen(), agentTLS, gateway.New(c.engine), failed)
	if err != nil {
		return err
	}
	defer stopGateway()
	if err := c.reviveNodes(ctx, false); err != nil {
		return err
	}
	go c.watchNodes(ctx)

	worker := c.newWorker(temporal)
	if err := worker.Start(); err != nil {
		return err
	}
	defer within(2*time.Second, worker.Stop)
	syncDefaults(ctx, temporal)
	stopAPI, err := listen(ctx, c.ports.API(), nil, api.New(api.Server{
		Engine: c.engine, Library: c.library, Reactors: reactors, Temporal: temporal, Status: status,
		ReviveNodes: func(ctx context.Context) error { return c.reviveNodes(ctx, false) },
	}), failed)
	if err != nil {
		return err
	}
	defer stopAPI()
	if err := c.home.Announce(status); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Caravan is up. API: %s  Web UI: %s  Temporal: %s\n", status.APIURL, status.UIURL, status.TemporalAddress)
	select {
	case err = <-failed:
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr, "Caravan is going down. Its clusters keep running.")
	}
	return err
}

func (c *controlPlane) newWorker(temporal client.Client) sdkworker.Worker {
	worker := sdkworker.New(temporal, wire.TaskQueue, sdkworker.Options{
		// A cancellation reaches an activity only in the reply to a heartbeat.
		MaxHeartbeatThrottleInterval: 500 * time.Millisecond,
		StickyScheduleToStartTimeout: 2 * time.Second,
	})
	workflows.Register(worker)
	work := &activities.Activities{Engine: c.engine, Library: c.library}
	if dir := os.Getenv("CARAVAN_FAULTS"); dir != "" {
		work.Faults = activities.FaultsIn(dir)
	}
	worker.RegisterActivity(work)
	return worker
}

func listen(ctx context.Context, address string, config *tls.Config, handler http.Handler, failed chan<- error) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	go func() { failed <- server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}
