package sahara

import (
	"cmp"
	"encoding/json"
	"net/http"

	"caravan/internal/document"
	"caravan/internal/wire"
)

func (c *call) clusterInPath() (wire.ClusterView, error) {
	summary, err := c.findCluster(c.id())
	if err != nil {
		return wire.ClusterView{}, inPath(err)
	}
	view, err := c.Service.Clusters.Show(c.ctx, c.who, summary.Name, false)
	return view, inPath(err)
}

func (c *call) replyCluster(name string) error {
	shown, err := c.clusterObject(name)
	if err != nil {
		return err
	}
	return c.reply(object{"cluster": shown})
}

// resize is one group's part in a request to scale.
type resize struct {
	Name      string
	Count     *int
	Instances []string
}

func (c *call) scaleCluster() error {
	view, err := c.clusterInPath()
	if err != nil {
		return err
	}
	var body struct {
		Resize []resize `json:"resize_node_groups"`
		Add    []fields `json:"add_node_groups"`
	}
	if err := c.read(&body); err != nil {
		return err
	}
	if len(body.Resize)+len(body.Add) == 0 {
		return required("resize_node_groups")
	}
	request, err := scaleRequest(view, body.Resize)
	if err != nil {
		return err
	}
	if len(body.Add) > 0 {
		if err := c.addGroups(view, body.Add, request); err != nil {
			return err
		}
	}
	if len(body.Resize) > 0 {
		if _, err := c.Service.Changes.Request(c.ctx, c.who, view.Name, request); err != nil {
			return err
		}
	}
	return c.replyCluster(view.Name)
}

func scaleRequest(view wire.ClusterView, groups []resize) (wire.ChangeRequest, error) {
	request := wire.Request{Kind: wire.KindScale, Counts: map[string]int{}}
	names := map[string]string{}
	for node := range view.Nodes() {
		names[instanceID(view, *node.Instance)] = node.Name
	}
	for _, group := range groups {
		if group.Count == nil {
			return wire.ChangeRequest{}, required("resize_node_groups.count")
		}
		request.Counts[group.Name] = *group.Count
		for _, instance := range group.Instances {
			request.Remove = append(request.Remove, cmp.Or(names[instance], instance))
		}
	}
	return wire.ChangeRequest{Request: request}, nil
}

// addGroups is a change of its own, which comes first. So the resizing that is to follow is tried beforehand.
func (c *call) addGroups(view wire.ClusterView, added []fields, resizing wire.ChangeRequest) error {
	if len(resizing.Counts) > 0 {
		resizing.DryRun = true
		if _, err := c.Service.Changes.Request(c.ctx, c.who, view.Name, resizing); err != nil {
			return err
		}
	}
	templates, err := c.catalogue()
	if err != nil {
		return err
	}
	for i, group := range added {
		added[i] = overlay(fields{}, group)
	}
	if err := refuseUnsupported(templates, added); err != nil {
		return err
	}
	_, err = c.reapply(view, func(file fields) {
		var groups []fields
		_ = json.Unmarshal([]byte(file["node_groups"]), &groups)
		file["node_groups"] = document.ValueOf(append(groups, added...))
	})
	return err
}

// reapply applies the cluster's own file with an edit, unless the cluster has changed since it was read. It removes no node.
func (c *call) reapply(view wire.ClusterView, edit func(fields)) (*wire.Change, error) {
	file, _, err := c.Service.Clusters.FileToEdit(c.ctx, c.who, view.Name)
	if err != nil {
		return nil, err
	}
	edit(file)
	reply, err := c.Service.Applier.Apply(c.ctx, c.who, wire.ApplyRequest{Files: []document.File{fileOf(file)}, IfRevision: &view.Revision})
	if err != nil {
		return nil, err
	}
	if reply.Unconfirmed {
		return nil, badRequest("UPDATE_FAILED", "this would also remove nodes; see `caravan apply --dry-run` with the cluster's file")
	}
	return reply.Items[0].Change, nil
}

func (c *call) updateCluster() error {
	view, err := c.clusterInPath()
	if err != nil {
		return err
	}
	var body struct {
		Name, Description *string
		IsPublic          bool  `json:"is_public"`
		IsProtected       *bool `json:"is_protected"`
		Shares            []any
		UpdateKeypair     bool `json:"update_keypair"`
		// Health is watched all the time, so there is no verification to start.
		Verification struct{ Status string }
	}
	if err := c.read(&body); err != nil {
		return err
	}
	switch {
	case body.Name != nil && *body.Name != view.Name:
		return unsupported("renaming a cluster", "its name is in those of its nodes")
	case body.IsPublic:
		return unsupported("is_public on a cluster", "give the other project a reader's token")
	case len(body.Shares) > 0:
		return unsupported("shares", "mount them with a script")
	case body.UpdateKeypair && !view.ProviderSettings["key_pair"].IsNull():
		return unsupported("update_keypair", "a server gets its key when it is made, so replace the nodes")
	case body.Description == nil && body.IsProtected == nil:
		return c.replyCluster(view.Name)
	}
	change, err := c.reapply(view, func(file fields) {
		file["description"] = document.ValueOf(cmp.Or(body.Description, &view.Description))
		file["is_protected"] = document.ValueOf(cmp.Or(body.IsProtected, &view.IsProtected))
	})
	if err != nil {
		return err
	}
	if err := c.await(change, wire.Change.Finished); err != nil {
		return err
	}
	return c.replyCluster(view.Name)
}

// deleteCluster does the same with force as without: a node that cannot be released stays on record until it can.
func (c *call) deleteCluster() error {
	view, err := c.clusterInPath()
	if err != nil {
		return err
	}
	var body struct{ Force bool }
	if c.r.ContentLength > 0 {
		if err := c.read(&body); err != nil {
			return err
		}
	}
	_, err = c.Service.Changes.Request(c.ctx, c.who, view.Name, wire.ChangeRequest{Request: wire.Request{Kind: wire.KindDelete}})
	if err != nil || !body.Force {
		return c.done(err)
	}
	writeJSON(c.w, http.StatusOK, object{"stack_name": view.Name})
	return nil
}
