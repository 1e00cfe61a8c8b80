package starter

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/plugin"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// examineDatabases checks an embedded control plane's files, whether it is up or down.
func examineDatabases(ctx context.Context, h home.Home) []plugin.Check {
	settings, err := config.Load(h, os.Getenv)
	if err != nil || !settings.Embedded() || !h.Has(home.Database) {
		return nil
	}
	found, err := runWorkerJob[[]wire.Damage](ctx, nil, "check")
	if len(found) == 0 {
		return []plugin.Check{checkOf("databases", "they are whole", err)}
	}
	return damageChecks("databases", found)
}

// examineFiles checks the data of images and snapshots.
func (a *app) examineFiles(ctx context.Context) []plugin.Check {
	const name = "image files"
	result, err := a.checkFiles(ctx, "")
	checks := damageChecks(name, result.Damaged)
	if result.Unread > 0 {
		detail := fmt.Sprintf("%d of %d could not be read in time; the next check begins with others",
			result.Unread, result.Unread+result.Read)
		checks = append(checks, plugin.Check{Name: name, Status: plugin.Yellow, Detail: detail})
	}
	allWhole := len(checks) == 0 && result.Read > 0
	if err != nil || allWhole {
		checks = append(checks, checkOf(name, wire.Plural(result.Read, "file")+" read and found whole", err))
	}
	return checks
}

// checkFiles checks one image's file, or with "" all. A worker that is older than the check reads none.
func (a *app) checkFiles(ctx context.Context, imageID string) (wire.FileCheck, error) {
	result, err := call[wire.FileCheck](ctx, a, http.MethodGet, client.Path("/file-checks?image=%s", imageID), nil)
	if refusedWith(err, http.StatusNotFound) {
		return result, nil
	}
	return result, err
}

func damageChecks(name string, found []wire.Damage) (checks []plugin.Check) {
	for _, damage := range found {
		checks = append(checks, plugin.Check{Name: name, Status: plugin.Red, Detail: damage.String()})
	}
	return checks
}
