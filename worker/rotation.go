package worker

import (
	"context"
	"errors"
	"os"
	"time"

	"caravan/internal/engine/rekey"
	"caravan/internal/store"
)

// keepUpInterval is how often a worker on PostgreSQL looks whether another has rotated the key or the CA.
const keepUpInterval = 2 * time.Second

// lagOfOthers is how long a rotation waits for the other workers to notice a step.
func (in installation) lagOfOthers() time.Duration {
	if in.settings.Embedded() {
		return 0
	}
	return 2*keepUpInterval + time.Second
}

func (in installation) rekeySettings() rekey.Settings {
	machine, _ := os.Hostname()
	// A link leads to a file that is the user's.
	info, err := os.Lstat(string(in.secretKeyFile()))
	isHomesOwn := in.settings.SecretKeyFile == "" && err == nil && info.Mode().IsRegular()
	return rekey.Settings{
		File: in.secretKeyFile(), OwnsFile: in.settings.Embedded() && isHomesOwn,
		Lag: in.lagOfOthers(), Worker: machine + " at " + in.apiListen(),
	}
}

func (c *controlPlane) keepUpWithRotations(ctx context.Context) {
	if c.settings.Embedded() {
		return
	}
	go every(ctx, keepUpInterval, "keep up with the secret key and the CA", func(ctx context.Context) error {
		err := c.engine.Rekey.KeepUp(ctx)
		if err == nil {
			err = c.engine.Authorities.Refresh(ctx)
		}
		// Others report that the database is away.
		if errors.Is(err, store.ErrAway) {
			return nil
		}
		return err
	})
}

// pingStore also fails for a worker that has missed a rotation, and so cannot read what the others write.
func (c *controlPlane) pingStore(ctx context.Context) error {
	if err := c.store.Ping(ctx); err != nil {
		return err
	}
	_, err := c.store.KeyHistory(ctx)
	return err
}
