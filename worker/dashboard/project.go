package dashboard

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"caravan/internal/cluster/host"
	"caravan/internal/wire"
)

func (v *visit) scripts() (page, error) {
	if name := v.query("cluster"); name != "" {
		return v.goTo("clusters/" + url.PathEscape(name) + "/scripts"), nil
	}
	all, err := v.Scripts.List(v.ctx, v.who)
	if err != nil {
		return page{}, err
	}
	fleet, err := v.Clusters.Fleet(v.ctx, v.who, wire.FleetQuery{Limit: rowsOnPage})
	values := data{"Clusters": fleet.Rows}
	values["Scripts"], values["Pager"] = paged(v, all)
	return page{template: "scripts", section: "scripts", title: "Scripts", data: values}, err
}

func (v *visit) machines() (page, error) {
	hosts, hostsErr := v.Hosts.List(v.ctx, v.who)
	clouds, cloudsErr := v.Clouds.List(v.ctx, v.who)
	search := v.query("q")
	hosts = slices.DeleteFunc(hosts, func(h host.Host) bool {
		return !strings.Contains(strings.Join([]string{h.Name, h.SSH.Address, h.State, h.Node}, " "), search)
	})
	values := data{"Clouds": clouds, "Search": search}
	values["Hosts"], values["Pager"] = paged(v, hosts)
	shown := page{template: "machines", section: "machines", title: "Hosts and clouds", every: sometimes, data: values}
	return shown, errors.Join(hostsErr, cloudsErr)
}

func (v *visit) audit() (page, error) {
	wanted := wire.AuditQuery{Actor: v.query("actor"), Target: v.query("target"), Before: v.query("before"), Limit: rowsOnPage}
	entries, err := v.Audit.List(v.ctx, v.who, wanted)
	values := data{"Entries": entries, "Query": wanted, "Older": ""}
	if len(entries) == rowsOnPage {
		values["Older"] = v.with("before", entries[len(entries)-1].ID)
	}
	return page{template: "audit", section: "audit", title: "Audit log", every: sometimes, data: values}, err
}
