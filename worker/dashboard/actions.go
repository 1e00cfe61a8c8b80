package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// clusterAction is a kind of change that a form asks for.
type clusterAction struct {
	kind, path, title, description string
	isOffered                      func(service.Standing, plugin.Description) bool
	// ask returns the form's fields, and what puts their values into the request. It is nil if there are none.
	ask func(*visit, wire.ClusterView) ([]field, filler, error)
}

type filler func(values map[string]string, request *wire.Request) error

func clusterActions() []clusterAction {
	isRunning := func(s service.Standing, _ plugin.Description) bool { return isUp(s) && !s.IsStuck }
	isStopped := func(s service.Standing, _ plugin.Description) bool { return s.Status == wire.StatusStopped }
	isStuck := func(s service.Standing, _ plugin.Description) bool { return s.IsStuck }
	restores := func(s service.Standing, software plugin.Description) bool {
		_, can := software.Operation(plugin.Restore)
		return can && s.Revision > 0
	}
	always := func(service.Standing, plugin.Description) bool { return true }
	return []clusterAction{
		{wire.KindRetry, "retry", "Retry", "Take up the change that did not finish.", isStuck, nil},
		{wire.KindAbandon, "abandon", "Abandon", "Give up the change that did not finish. What it has broken stays broken.", isStuck, nil},
		{wire.KindScale, "scale", "Scale", "Change how many nodes each group has.", isRunning, askCounts},
		{wire.KindRestart, "restart", "Restart", "Restart the services of one node, or of all in turn.", isRunning, askNodeToRestart},
		{wire.KindReplace, "replace", "Replace a node", "Put a new node in the place of one, and remove that.", isRunning, askNodeToReplace},
		{wire.KindRestore, "restore", "Restore", "Replace the cluster's data with that of a backup.", restores, askBackup},
		{wire.KindStop, "stop", "Stop", "Stop all services. The nodes and their data stay.", isRunning, nil},
		{wire.KindStart, "start", "Start", "Start the services again.", isStopped, nil},
		{wire.KindDelete, "delete", "Delete", "Remove all nodes, with their data. Backups stay.", always, nil},
	}
}

func clusterForms() (flows []flow) {
	operation := clusterAction{kind: wire.KindOperation, path: "run/{operation}", ask: askParameters}
	for _, action := range append(clusterActions(), operation) {
		flows = append(flows, flow{path: "clusters/{name}/" + action.path, action: "request-change", open: action.open})
	}
	return flows
}

func (a clusterAction) open(v *visit) (form, orderMaker, error) {
	view, err := v.Clusters.Show(v.ctx, v.who, v.name(), false)
	if err != nil {
		return form{}, nil, err
	}
	operation, _ := v.software(view.PluginName).Operation(v.r.PathValue("operation"))
	blank := form{
		Title: cmp.Or(a.title, "Run "+operation.Name) + ": " + v.name(), Description: cmp.Or(a.description, sentence(operation.Description)),
		Back: "clusters/" + v.name(),
	}
	fill := func(map[string]string, *wire.Request) error { return nil }
	if a.ask != nil {
		var fields []field
		fields, fill, err = a.ask(v, view)
		blank.Sections = []section{{Fields: fields}}
	}
	return blank, func(values map[string]string) (order, error) {
		asked := wire.Request{Kind: a.kind}
		err := fill(values, &asked)
		return request{cluster: v.name(), ChangeRequest: wire.ChangeRequest{Request: asked}}, err
	}, err
}

func askCounts(_ *visit, view wire.ClusterView) (fields []field, _ filler, _ error) {
	for i, group := range view.NodeGroups {
		fields = append(fields, field{
			Name: "count-" + group.Name, Label: "Nodes in " + group.Name, Kind: "number", Value: strconv.Itoa(group.Count),
			Help: "It has " + strconv.Itoa(group.Count) + " now.", Path: cluster.GroupPath(i) + ".count",
		})
		// A group that the user leaves alone keeps the count that it has by then.
		fields = append(fields, field{Name: "shown-" + group.Name, Kind: "hidden", Value: strconv.Itoa(group.Count)})
	}
	if len(view.NodeGroups) == 1 {
		fields[0].Path = "*"
	}
	return fields, func(values map[string]string, request *wire.Request) error {
		var problems problem.List
		request.Counts = map[string]int{}
		for i, group := range view.NodeGroups {
			count, err := strconv.Atoi(strings.TrimSpace(values["count-"+group.Name]))
			if err != nil {
				problems.Add(cluster.GroupPath(i)+".count", "this is not a whole number", "")
			}
			if strconv.Itoa(count) != values["shown-"+group.Name] || len(view.NodeGroups) == 1 {
				request.Counts[group.Name] = count
			}
		}
		return problems.Err()
	}, nil
}

func nodeField(v *visit, view wire.ClusterView, none string) field {
	choices := append([]option{{"", none}}, options(view.NodeNames()...)...)
	return field{Name: "node", Label: "Node", Kind: "select", Value: v.query("node"), Options: choices, Path: "*"}
}

func askNodeToRestart(v *visit, view wire.ClusterView) ([]field, filler, error) {
	return []field{nodeField(v, view, "All, in turn")}, func(values map[string]string, request *wire.Request) error {
		request.Nodes = strings.Fields(values["node"])
		return nil
	}, nil
}

func askNodeToReplace(v *visit, view wire.ClusterView) ([]field, filler, error) {
	return []field{nodeField(v, view, "Choose one")}, func(values map[string]string, request *wire.Request) error {
		request.Remove = strings.Fields(values["node"])
		if len(request.Remove) == 0 {
			return problem.New("no node is chosen", "choose one")
		}
		return nil
	}, nil
}

func askBackup(v *visit, view wire.ClusterView) ([]field, filler, error) {
	all, err := v.Backups.List(v.ctx, v.who, v.name())
	choice := field{Name: "backup", Label: "Backup", Kind: "select", Value: v.query("backup"), Path: "*"}
	for _, backup := range slices.Backward(all) {
		if backup.State == wire.BackupSucceeded {
			choice.Options = append(choice.Options, option{backup.ID, backup.ID + ", of " + wire.Moment(backup.CreatedAt)})
		}
	}
	fields := []field{choice}
	if slices.ContainsFunc(all, func(backup wire.ClusterBackup) bool { return backup.HasArchive }) {
		fields = append(fields, field{
			Name: "until", Label: "Replay the archived log until", Kind: "text", Path: "point_in_time",
			Help: "A time such as 2026-03-01T14:05:00Z, or latest. Leave it empty for the backup alone.",
		})
	}
	restore, _ := v.software(view.PluginName).Operation(plugin.Restore)
	parameters, fillParameters := parameterFields(restore, view)
	return append(fields, parameters...), func(values map[string]string, request *wire.Request) error {
		request.Backup = values["backup"]
		request.PointInTime = values["until"]
		if request.Backup == "" {
			return problem.New("the cluster has no good backup", "take one first")
		}
		return fillParameters(values, request)
	}, err
}

func askParameters(v *visit, view wire.ClusterView) ([]field, filler, error) {
	operation, err := v.software(view.PluginName).Require(v.r.PathValue("operation"))
	fields, fill := parameterFields(operation, view)
	return fields, func(values map[string]string, request *wire.Request) error {
		request.Operation = operation.Name
		return fill(values, request)
	}, err
}

func parameterFields(operation plugin.Operation, view wire.ClusterView) (fields []field, _ filler) {
	const prefix = "parameter-"
	for _, parameter := range operation.Parameters {
		key := plugin.ConfigKey{
			Name: parameter.Name, Type: parameter.Type, Default: parameter.Default, Description: parameter.Description, Choices: parameter.Choices,
		}
		if parameter.Type == plugin.NodeName {
			key.Choices = view.NodeNames()
		}
		fields = append(fields, fieldOf(key, prefix+parameter.Name, parameter.Name))
	}
	return fields, func(values map[string]string, request *wire.Request) error {
		request.Parameters = map[string]string{}
		for _, parameter := range operation.Parameters {
			if value := values[prefix+parameter.Name]; value != "" {
				request.Parameters[parameter.Name] = value
			}
		}
		return nil
	}
}

// fieldOf makes the control for one of a plugin's settings. Left empty, it means the default.
func fieldOf(key plugin.ConfigKey, name, path string) field {
	control := field{Name: name, Label: key.Name, Help: sentence(key.Description), Kind: "text", Placeholder: key.Default.Text(), Path: path}
	choices := key.Choices
	if key.Type == plugin.Bool {
		choices = []string{"true", "false"}
	}
	if len(choices) > 0 {
		control.Kind = "select"
		control.Options = append([]option{{"", "Default: " + cmp.Or(control.Placeholder, "none")}}, options(choices...)...)
	}
	return control
}
