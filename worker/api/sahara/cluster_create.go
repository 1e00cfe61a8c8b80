package sahara

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/sys/wait"
	"caravan/internal/template"
	"caravan/internal/wire"
)

const maxClustersAtOnce = 100

func (c *call) createClusters() error {
	var body fields
	if err := c.read(&body); err != nil {
		return err
	}
	isMultiple := !body["count"].IsNull()
	names, err := namesOf(body["name"], body["count"])
	if err != nil {
		return err
	}
	file, err := c.clusterFile(body)
	if err != nil {
		return err
	}
	if err := c.create(file, names); err != nil {
		return err
	}
	var created []any
	for _, name := range names {
		shown, err := c.clusterObject(name)
		switch {
		case err != nil:
			return err
		case !isMultiple:
			return c.reply(object{"cluster": shown})
		case c.isV2:
			created = append(created, object{"cluster": shown})
		default:
			created = append(created, shown["id"])
		}
	}
	return c.reply(object{"clusters": created})
}

func namesOf(name, count document.Value) (names []string, _ error) {
	if name.IsNull() {
		return nil, required("name")
	}
	if count.IsNull() {
		return []string{name.Text()}, nil
	}
	number, _ := count.Int()
	if number < 1 || number > maxClustersAtOnce {
		return nil, problem.List{{Path: "count", Cause: "it is out of range", Fix: fmt.Sprintf("give 1 to %d", maxClustersAtOnce)}}
	}
	for i := range number {
		names = append(names, fmt.Sprintf("%s-%0*d", name.Text(), len(strconv.FormatInt(number, 10)), i+1))
	}
	return names, nil
}

// clusterFile turns a request into what `caravan apply` takes.
func (c *call) clusterFile(body fields) (fields, error) {
	if body["is_transient"] == "true" {
		return nil, unsupported("is_transient", "use `caravan job submit --template`, which deletes the cluster after its job")
	}
	delete(body, "is_transient")
	delete(body, "count")
	file := overlay(fields{}, body)
	file["kind"] = document.ValueOf(template.KindClusterFile)
	templates, err := c.catalogue()
	if err != nil {
		return nil, err
	}
	base := templates.find(template.KindCluster, file["template"].Text())
	if base.ID == "" && !file["template"].IsNull() {
		return nil, service.NotFoundError{Message: "there is no cluster template " + problem.Quote(file["template"].Text())}
	}
	var groups []fields
	_ = json.Unmarshal([]byte(file["node_groups"]), &groups)
	if err := refuseUnsupported(templates, append(groups, file, fieldsOf(base.Definition))); err != nil {
		return nil, err
	}
	if err := refuseUnsupported(templates, entriesOf(base)); err != nil {
		return nil, err
	}
	if len(groups) > 0 {
		file["node_groups"] = document.ValueOf(replacing(base.NodeGroups, groups))
	}
	if base.Provider == "" && file["provider"].IsNull() {
		c.place(file, base)
	}
	return file, nil
}

func entriesOf(t *template.Template) (entries []fields) {
	for _, entry := range t.NodeGroups {
		entry.Template = t.Uses[entry.Template]
		entries = append(entries, fieldsOf(entry))
	}
	return entries
}

// refuseUnsupported looks at some definitions, and at the node group templates that they name.
// Caravan's own commands warn of these fields and go on, but this API has no place for a warning.
func refuseUnsupported(templates catalogue, definitions []fields) error {
	for _, definition := range definitions {
		used := templates.find(template.KindNodeGroup, definition["node_group_template"].Text())
		given := withGiven(object{"shares": []any{}, "is_proxy_gateway": false}, fieldsOf(used.Definition), definition)
		if textOf(given["shares"]) != "[]" {
			return unsupported("shares", "mount them with a script")
		}
		if textOf(given["is_proxy_gateway"]) == "true" {
			return unsupported("is_proxy_gateway", "the workers must reach every node")
		}
	}
	return nil
}

// replacing empties the template's groups that a request does not list. In Sahara a list replaces the template's, and here it merges.
func replacing(inherited []template.Entry, groups []fields) []fields {
	for _, entry := range inherited {
		if !slices.ContainsFunc(groups, func(group fields) bool { return group["name"].Text() == entry.Name }) {
			groups = append(groups, fields{"name": document.ValueOf(entry.Name), "count": "0"})
		}
	}
	return groups
}

// place says where the nodes go, which no request of Sahara's does.
func (c *call) place(file fields, base *template.Template) {
	if c.Placement.Provider == "" {
		return
	}
	file["provider"] = document.ValueOf(c.Placement.Provider)
	settings := fields{}
	for key, value := range map[string]string{"cloud": c.Placement.Cloud, "image": c.Placement.MachineImage} {
		if value != "" && base.ProviderSettings[key].IsNull() {
			settings[key] = document.ValueOf(value)
		}
	}
	maps.Copy(settings, fieldsOf(file["provider_settings"]))
	file["provider_settings"] = document.ValueOf(settings)
}

// create checks all the names before it asks for any cluster. No request can alter one that exists.
func (c *call) create(file fields, names []string) error {
	var requests []wire.ApplyRequest
	for _, name := range names {
		if _, err := c.Service.Clusters.Show(c.ctx, c.who, name, false); !service.IsNotFound(err) {
			return cmp.Or(err, problem.Tagged(problem.ErrNameTaken, "cluster "+name+" already exists", "choose another name"))
		}
		file["name"] = document.ValueOf(name)
		requests = append(requests, wire.ApplyRequest{Files: []document.File{fileOf(file)}, IfRevision: new(0)})
	}
	var last *wire.Change
	for _, request := range requests {
		reply, err := c.Service.Applier.Apply(c.ctx, c.who, request)
		if err != nil {
			return err
		}
		last = reply.Items[0].Change
	}
	// Until it has its plan, a cluster has no groups to show.
	return c.await(last, func(change wire.Change) bool { return change.Phase != "" && change.Phase != wire.PhaseValidate })
}

// await gives a change a few seconds to get somewhere. It returns an error if the change is refused by then.
func (c *call) await(change *wire.Change, isFarEnough func(wire.Change) bool) (err error) {
	const patience = 10 * time.Second
	if change == nil {
		return nil
	}
	which := service.ChangeRef{Cluster: change.Cluster, Number: change.Number, UID: change.ClusterUID}
	var now wire.ChangeProgress
	wait.Until(c.ctx, patience, func() bool {
		now, err = c.Service.Changes.Follow(c.ctx, c.who, which, math.MaxInt32, 0)
		return err != nil || now.Finished() || now.Waiting != nil || isFarEnough(now.Change)
	})
	return cmp.Or(err, now.Problems.Err())
}
