package dashboard

import (
	"slices"

	"caravan/internal/wire"
)

func (v *visit) fleet() (page, error) {
	search := wire.Abridge(v.query("q"), 200)
	fleet, err := v.Clusters.Fleet(v.ctx, v.who, wire.FleetQuery{Search: search, Skip: v.skip(), Limit: rowsOnPage})
	if err != nil {
		return page{}, err
	}
	pending, err := v.Changes.Pending(v.ctx, v.who)
	pending = slices.DeleteFunc(pending, func(change wire.Change) bool { return !change.AwaitsApproval() })
	return page{template: "fleet", section: "fleet", title: "Fleet", every: regularly, data: data{
		"Fleet": fleet, "Search": search, "Pager": v.pager(fleet.Matching), "MayPlan": v.has(wire.RolePlanner),
		"Approvals": pending[:min(len(pending), 10)], "Colours": wire.HealthsWorstFirst(),
	}}, err
}
