package sahara

import (
	"cmp"
	"errors"
	"maps"
	"strings"

	"github.com/google/uuid"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/template"
	"caravan/internal/wire"
)

func clusterRows() []row {
	return []row{
		{"list-clusters", "GET /clusters", "=", reader, (*call).listClusters},
		{"get-cluster", "GET /clusters/{id}", "=", reader, (*call).showCluster},
		{"create-cluster", "POST /clusters", "=", member, (*call).createClusters},
		{"create-cluster", "POST /clusters/multiple", "", member, (*call).createClusters},
		{"scale-cluster", "PUT /clusters/{id}", "=", member, (*call).scaleCluster},
		{"update-cluster", "PATCH /clusters/{id}", "=", member, (*call).updateCluster},
		{"delete-cluster", "DELETE /clusters/{id}", "=", member, (*call).deleteCluster},
	}
}

func (c *call) findCluster(id string) (wire.ClusterSummary, error) {
	all, err := c.Service.Clusters.List(c.ctx, c.who, false)
	for _, summary := range all {
		if summary.UID == idIn(id) {
			return summary, nil
		}
	}
	return wire.ClusterSummary{}, cmp.Or[error](err, service.NotFoundError{Message: "there is no cluster with the id " + problem.Quote(id)})
}

// clusterViewer shows clusters, with what it has read once for all of them.
type clusterViewer struct {
	*call
	templates catalogue
	pending   []wire.Change
}

// viewer is to be made before a cluster is read. Otherwise a change that ends in between would show as neither pending nor done.
func (c *call) viewer() (clusterViewer, error) {
	templates, templatesErr := c.catalogue()
	pending, pendingErr := c.Service.Changes.Pending(c.ctx, c.who)
	return clusterViewer{call: c, templates: templates, pending: pending}, errors.Join(templatesErr, pendingErr)
}

func (c *call) listClusters() error {
	v, err := c.viewer()
	if err != nil {
		return err
	}
	summaries, err := c.Service.Clusters.List(c.ctx, c.who, false)
	if err != nil {
		return err
	}
	var all []object
	for _, summary := range summaries {
		shown, err := v.object(summary.Name)
		if err == nil {
			all = append(all, shown)
		} else if !service.IsNotFound(err) {
			return err
		}
	}
	return c.replyList("clusters", all)
}

func (c *call) showCluster() error {
	summary, err := c.findCluster(c.id())
	if err != nil {
		return inPath(err)
	}
	shown, err := c.clusterObject(summary.Name)
	if err != nil {
		return inPath(err)
	}
	if shown["provision_progress"], err = c.progress(summary.Name); err != nil {
		return inPath(err)
	}
	// `cluster scale --wait` looks for the cluster within the cluster.
	shown["cluster"] = maps.Clone(shown)
	return c.reply(object{"cluster": shown})
}

func (c *call) clusterObject(name string) (object, error) {
	v, err := c.viewer()
	if err != nil {
		return nil, err
	}
	return v.object(name)
}

func (v clusterViewer) object(name string) (object, error) {
	view, err := v.Service.Clusters.Show(v.ctx, v.who, name, false)
	if err != nil {
		return nil, err
	}
	health, err := v.Service.Clusters.Health(v.ctx, v.who, name)
	if err != nil {
		return nil, err
	}
	madeFrom := v.templates.find(template.KindCluster, view.TemplateCopies.ClusterTemplate())
	shown := v.stamped(uuidOf(view.UID), view.Project, view.CreatedAt, view.UpdatedAt)
	maps.Copy(shown, withGiven(clusterDefaults(), fieldsOf(madeFrom.Definition), fieldsOf(view.Cluster)))
	groups := []object{}
	imageReference := view.DefaultImage
	for _, group := range view.NodeGroups {
		groups = append(groups, v.clusterGroupObject(view, group, madeFrom))
		imageReference = cmp.Or(imageReference, group.Image)
	}
	status, description := v.status(view)
	maps.Copy(shown, object{
		"name": name, "description": orNull(view.Description), "plugin_name": view.PluginName, v.versionKey(): view.PluginVersion,
		"cluster_template_id": orNull(madeFrom.ID), "default_image_id": v.imageID(imageReference), "node_groups": groups,
		"neutron_management_network": view.ProviderSettings["network"], "user_keypair_id": view.ProviderSettings["key_pair"],
		"is_public": false, "is_protected": view.IsProtected, "is_transient": false, "management_public_key": nil, "trust_id": nil,
		"status": status, "status_description": description, "info": object{view.PluginName: view.Endpoints},
		"provision_progress": []any{}, "verification": verificationObject(view, health),
	})
	return shown, nil
}

// clusterGroupObject takes a group to come from its entry in the cluster template, or else from the template that has its name.
func (v clusterViewer) clusterGroupObject(view wire.ClusterView, group cluster.NodeGroup, madeFrom *template.Template) object {
	reference := group.Name
	for _, entry := range madeFrom.NodeGroups {
		if entry.Name == group.Name && entry.Template != "" {
			reference = madeFrom.Uses[entry.Template]
		}
	}
	instances := []object{}
	for _, node := range group.Instances {
		instances = append(instances, object{
			"id": instanceID(view, node), "instance_id": instanceID(view, node), "instance_name": node.Name,
			"internal_ip": orNull(node.IP), "management_ip": orNull(cmp.Or(node.PublicIP, node.IP)), "dns_hostname": nil,
		})
	}
	shown := v.groupObject(fieldsOf(group))
	maps.Copy(shown, withGiven(v.inertDefaults(), fieldsOf(view.ProviderSettings), fieldsOf(group.ProviderSettings)))
	maps.Copy(shown, object{
		"id": derivedID(view.UID, group.Name), "name": group.Name, "count": group.Count, "instances": instances,
		"node_group_template_id": orNull(v.templates.find(template.KindNodeGroup, reference).ID),
	})
	return shown
}

func instanceID(view wire.ClusterView, node cluster.Instance) string {
	return derivedID(view.UID, "node", node.Name)
}

// derivedID is the id of something that has none of its own in Caravan.
func derivedID(parts ...string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(strings.Join(parts, "/"))).String()
}
