package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"caravan/internal/durable"
	"caravan/internal/home"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// migrate moves a home's embedded control plane to what the settings name. The records go last and in one transaction,
// and all before them can be repeated. The home keeps its state, to go back to.
func (s site) migrate(ctx context.Context, embed Embedder) (moved wire.Migrated, err error) {
	if s.settings.Embedded() {
		return moved, problem.New("there is nowhere to move to", "set database.url, temporal and images, as docs/production.md describes")
	}
	external, err := s.externalTemporal()
	if err = errors.Join(s.checkSettled(), err); err != nil {
		return moved, err
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return moved, err
	}
	defer lock.Close()
	target, err := s.openStore(ctx)
	if err != nil {
		return moved, err
	}
	defer target.Close()
	if err := target.CheckUnused(ctx); errors.Is(err, store.ErrInUse) {
		return moved, problem.New(err.Error(), "move to an empty one")
	}
	plane, err := s.openLeaving(ctx)
	if err != nil {
		return moved, err
	}
	defer plane.engine.Store.Close()
	if err := plane.moveWorkflows(ctx, embed, external, &moved); err != nil {
		return moved, err
	}
	if moved.ImageFiles, err = plane.takeHomeFiles(ctx); err != nil {
		return moved, err
	}
	if moved.Rows, err = plane.engine.Store.TransferTo(ctx, target); err != nil {
		return moved, err
	}
	return moved, durable.WriteFile(s.home.Path(home.MovedFile), []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), 0o600)
}

// openLeaving assembles the embedded records with the new settings, which checks that the two fit.
func (s site) openLeaving(ctx context.Context) (*controlPlane, error) {
	key, err := s.secretKey()
	if err != nil {
		return nil, err
	}
	records, err := store.Open(ctx, s.home.Path(home.Database), key)
	if err != nil {
		return nil, err
	}
	open, err := records.AllOpenChanges(ctx)
	if len(open) > 0 {
		err = problem.New("change "+open[0].ID+" is under way", "start Caravan with its old settings, and let its changes end")
	}
	// An earlier try may have named other places.
	err = errors.Join(err, records.DeleteSecret(ctx, controlPlaneScope, filesClaimed), records.DeleteSecret(ctx, controlPlaneScope, localClaimed))
	if err != nil {
		return nil, errors.Join(err, records.Close())
	}
	return s.assemble(ctx, records)
}

// moveWorkflows carries over what only Temporal holds. A cluster's lifecycle holds nothing, and starts again when it is needed.
func (c *controlPlane) moveWorkflows(ctx context.Context, embed Embedder, external temporalSite, moved *wire.Migrated) (err error) {
	to, err := external.dial(ctx)
	if err != nil {
		return err
	}
	defer to.Close()
	if c.ports, err = home.FreePorts(); err != nil {
		return err
	}
	stop, err := embed(c.home, c.ports, c.settings.Log)
	if err != nil {
		return err
	}
	defer within(3*time.Second, stop)
	from, err := c.embeddedTemporal().dial(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	moved.Schedules, err = copySchedules(ctx, from, to, external.options.Namespace)
	return err
}

func copySchedules(ctx context.Context, from, to client.Client, namespace string) (count int, err error) {
	entries, err := from.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err != nil || !strings.HasPrefix(entry.ID, wire.SyncIDPrefix) {
			continue
		}
		described, err := from.WorkflowService().DescribeSchedule(ctx, &workflowservice.DescribeScheduleRequest{Namespace: wire.Namespace, ScheduleId: entry.ID})
		if _, deleted := errors.AsType[*serviceerror.NotFound](err); deleted {
			continue
		}
		if err != nil {
			return count, err
		}
		// An earlier try may have left one.
		_ = to.ScheduleClient().GetHandle(ctx, entry.ID).Delete(ctx)
		request := &workflowservice.CreateScheduleRequest{Namespace: namespace, ScheduleId: entry.ID, Schedule: described.GetSchedule(), RequestId: rand.Text()}
		if _, err := to.WorkflowService().CreateSchedule(ctx, request); err != nil {
			return count, err
		}
		count++
	}
	return count, err
}
