package service

import (
	"context"

	"caravan/internal/wire"
)

func (a *application) planNotifications(ctx context.Context) error {
	if len(a.notifications) == 0 {
		return nil
	}
	items, err := a.notifier.Preview(ctx, a.who.Project, a.notifications)
	for _, item := range items {
		a.replaced["notification "+item.Name] = item.Diff
		if item.Changes() && !a.request.DryRun && !a.who.is(wire.RoleAdmin) {
			return refuse(Forbidden, "a notification has the control plane call an address, so only an admin may apply one")
		}
	}
	return a.problems.Absorb(err)
}

func (a *application) finishNotifications(ctx context.Context, forReal bool) ([]wire.Applied, error) {
	switch {
	case len(a.notifications) == 0:
		return nil, nil
	// Others than admins have got this far only with notifications that stay as they are.
	case forReal && a.who.is(wire.RoleAdmin):
		return a.notifier.Apply(ctx, a.who.Project, a.notifications)
	}
	return a.notifier.Preview(ctx, a.who.Project, a.notifications)
}
