package sahara

import (
	"caravan/internal/cluster"
	"caravan/internal/service"
)

// neighbourRows are what the client asks of Nova and Neutron. Without a catalog, it sends that to this API's own address.
func neighbourRows() []row {
	return []row{
		{"list-flavors", "GET /flavors", "=", reader, (*call).listFlavors},
		{"list-flavors", "GET /flavors/detail", "=", reader, (*call).listFlavors},
		{"get-flavor", "GET /flavors/{id}", "=", reader, (*call).showFlavor},
		{"get-network", "GET /v2.0/networks/{id}", "=", reader, (*call).showNetwork},
	}
}

func (c *call) listFlavors() error {
	flavors, err := c.Service.Flavors.List(c.ctx)
	if err != nil {
		return err
	}
	return c.reply(object{"flavors": orEmpty(flavors)})
}

func (c *call) showFlavor() error {
	flavors, err := c.Service.Flavors.List(c.ctx)
	if err != nil {
		return err
	}
	flavor, err := cluster.FindFlavor(flavors, c.id())
	if err != nil {
		return inPath(service.NotFoundError{Message: err.Error()})
	}
	return c.reply(object{"flavor": flavor})
}

// showNetwork gives the name back as the id. A cloud takes either, and checks it when the cluster is planned.
func (c *call) showNetwork() error {
	return c.reply(object{"network": object{"id": c.id(), "name": c.id()}})
}
