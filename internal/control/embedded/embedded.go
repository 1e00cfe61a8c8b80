// Package embedded runs a Temporal server and its Web UI inside the worker.
// It takes minutes to compile, so only cmd/caravan-worker imports it.
package embedded

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"

	settings "caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/wire"
)

const clusterName = "caravan"

// Start runs Temporal on the home's SQLite file, on loopback, with no login.
func Start(h home.Home, ports home.Ports, logs settings.Log) (stop func(), err error) {
	database, err := prepareDatabase(h.Path(home.TemporalDir))
	if err != nil {
		return nil, err
	}
	internal, err := home.FreePorts()
	if err != nil {
		return nil, err
	}
	addresses := map[primitives.ServiceName]string{
		primitives.FrontendService: ports.Temporal(),
		primitives.HistoryService:  internal.Address(0),
		primitives.MatchingService: internal.Address(1),
		primitives.WorkerService:   internal.Address(2),
	}
	layout := serverConfig(database, ports)
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service, address := range addresses {
		rpc := config.RPC{GRPCPort: portOf(address), BindOnLocalHost: true}
		layout.Services[string(service)] = config.Service{RPC: rpc}
		hosts[service] = static.SingleLocalHost(address)
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(layout),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(errorLogger(logs)),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper {
			return authorization.NewNoopClaimMapper()
		}),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithDynamicConfigClient(tuning()),
	)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting Temporal: %w", err)
	}
	stopUI := startUI(ports)
	return func() {
		stopUI()
		_ = server.Stop()
	}, nil
}

func errorLogger(logs settings.Log) log.Logger {
	formats := map[string]string{"text": "console", "json": "json"}
	return log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error", Format: formats[logs.Format]}))
}

func serverConfig(database *config.SQL, ports home.Ports) *config.Config {
	return &config.Config{
		Global:   config.Global{Membership: config.Membership{BroadcastAddress: "127.0.0.1"}},
		Services: map[string]config.Service{},
		Persistence: config.Persistence{
			DefaultStore: "sqlite", VisibilityStore: "sqlite", NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{"sqlite": {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: ports.Temporal()},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: ports.Temporal()},
	}
}

func tuning() dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		// One worker polls, so more partitions would only add forwarding.
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		// The Web UI asks for many counts at once.
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 100,
		// By default a timer of less than a second takes a whole one, which is longer than the reactor's interval.
		dynamicconfig.TimerProcessorMaxTimeShift.Key(): 20 * time.Millisecond,
		// By default new tasks are looked for 20 times a second, and a change has more steps than that.
		dynamicconfig.TransferProcessorMaxPollRPS.Key(): 500,
		// A lifecycle continues as new after each change, which may take less than the default second.
		dynamicconfig.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),
		// Only replication to other clusters reads this cache, and an idle reactor would fill it. The server raises 0 to its least size.
		dynamicconfig.XDCCacheMaxSizeBytes.Key(): 0,
	}
}

func startUI(ports home.Ports) (stop func()) {
	ui := uiserver.NewServer(server_options.WithConfigProvider(&uiconfig.Config{
		TemporalGRPCAddress:      ports.Temporal(),
		Host:                     "127.0.0.1",
		Port:                     portOf(ports.UI()),
		EnableUI:                 true,
		DefaultNamespace:         wire.Namespace,
		HideLogs:                 true,
		DisableNewsFetch:         true,
		DisableWriteActions:      true,
		BatchActionsDisabled:     true,
		StartWorkflowDisabled:    true,
		ActivityCommandsDisabled: true,
		CORS:                     uiconfig.CORS{CookieInsecure: true},
	}))
	go func() {
		if err := ui.Start(); err != nil {
			slog.Info("the Web UI has stopped", "reason", err)
		}
	}()
	return ui.Stop
}

func portOf(address string) int {
	_, text, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(text)
	return port
}
