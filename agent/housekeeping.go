package agent

import (
	"context"
	"log/slog"
	"time"

	"caravan/agent/internal/steps"
	"caravan/agent/protocol"
	"caravan/internal/wait"
)

func keepHouse(ctx context.Context, executor *steps.Executor, link *uplink) {
	var pruned time.Time
	for wait.Sleep(ctx, 5*time.Second) {
		executor.Host.TrimLogs()
		if time.Since(pruned) > time.Hour {
			pruned = time.Now()
			executor.Prune(pruned)
		}
		if link.identity.dueForRenewal(time.Now()) {
			if err := link.renew(ctx); err != nil {
				slog.Warn("cannot renew the certificate", "error", err)
			}
		}
	}
}

// renew falls back on the token once the certificate has expired, as after a long time switched off.
// The token is good only together with the key that first used it.
func (u *uplink) renew(ctx context.Context) error {
	if time.Now().Before(u.identity.credentials.Load().certificate.Leaf.NotAfter) {
		return u.certify(ctx, protocol.RouteRenew, "")
	}
	config, err := readConfig(u.stateDir)
	if err != nil {
		return err
	}
	anonymous := uplink{stateDir: u.stateDir, address: u.address, identity: u.identity}
	return anonymous.enrol(ctx, config.Token)
}
