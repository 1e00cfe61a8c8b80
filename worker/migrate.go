package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/control/home"
	"caravan/internal/control/shelf"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
)

// migrate moves a home's embedded control plane to what the settings name. The records go last and in one transaction,
// and all before them can be repeated. The home keeps its state, to go back to.
func (in installation) migrate(ctx context.Context, embed Embedder) (moved wire.Migrated, err error) {
	if in.settings.Embedded() {
		return moved, problem.New("there is nowhere to move to",
			"set database.url, temporal and images, as docs/how-to/production.md describes")
	}
	external, err := in.externalTemporal()
	if err = errors.Join(in.checkSettled(), err); err != nil {
		return moved, err
	}
	lock, err := in.lock(ctx)
	if err != nil {
		return moved, err
	}
	defer lock.Close()
	target, err := in.openStore(ctx)
	if err != nil {
		return moved, err
	}
	defer target.Close()
	if err := target.CheckUnused(ctx); errors.Is(err, store.ErrOccupied) {
		return moved, problem.New(err.Error(), "move to an empty one")
	}
	plane, err := in.openLeaving(ctx)
	if err != nil {
		return moved, err
	}
	defer plane.store.Close()
	if err := plane.moveWorkflows(ctx, embed, external, &moved); err != nil {
		return moved, err
	}
	if moved.ImageFiles, err = plane.takeHomeFiles(ctx); err != nil {
		return moved, err
	}
	if err := shelf.Copy(ctx, in.homeShelf(), in.shelfBeside(plane.files)); err != nil {
		return moved, fmt.Errorf("copying the backups of clusters: %w", err)
	}
	if moved.Rows, err = plane.store.TransferTo(ctx, target); err != nil {
		return moved, err
	}
	return moved, durable.WriteFile(in.home.Path(home.MovedFile), []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), 0o600)
}

// openLeaving assembles the embedded records with the new settings, which checks that the two fit.
func (in installation) openLeaving(ctx context.Context) (*controlPlane, error) {
	records, err := store.OpenWithKeys(ctx, in.home.Path(home.Database), in.secretKeyFile().Read)
	if err != nil {
		return nil, err
	}
	open, err := records.AllOpenChanges(ctx)
	if len(open) > 0 {
		err = problem.New("change "+open[0].ID+" is under way", "start Caravan with its old settings, and let its changes end")
	}
	// An earlier try may have named other places.
	for _, claim := range []string{filesClaimed, localClaimed} {
		err = errors.Join(err, records.DeleteSecret(ctx, store.ControlPlaneScope, claim))
	}
	if err != nil {
		return nil, errors.Join(err, records.Close())
	}
	return in.assemble(ctx, records)
}
