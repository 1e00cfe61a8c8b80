package postgresql

import (
	"context"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

const (
	switchover   = "switchover"
	reinit       = "reinit"
	dropDatabase = "drop-database"
	dropUser     = "drop-user"
)

func operations() []plugin.Operation {
	named := []plugin.Parameter{{Name: "name", Type: plugin.String, Required: true}}
	return []plugin.Operation{
		{
			Name: switchover, Description: "Make a replica the primary",
			Parameters: []plugin.Parameter{{Name: "to", Type: plugin.NodeName, Description: "The new primary; by default the best"}},
		},
		{
			Name: reinit, Description: "Give a replica a fresh copy of the primary's data", Destroys: "that replica's copy of the data",
			Parameters: []plugin.Parameter{{Name: "node", Type: plugin.NodeName, Required: true}},
		},
		{Name: dropDatabase, Description: "Drop a database that the file no longer lists", Destroys: "that database", Parameters: named},
		{Name: dropUser, Description: "Drop a user who owns nothing and is no longer listed", Destroys: "that user", Parameters: named},
		{Name: plugin.Verify, Description: "Connect to every database on the primary, and count its tables"},
		{Name: plugin.Backup, Description: "Take a base backup", Extension: ".tar.gz"},
		{Name: plugin.Restore, Description: "Start from a base backup, and replay the archived log up to a time"},
		{Name: plugin.Recover, Description: "Make one node the primary, which the others then copy"},
		{Name: plugin.Rotate, Description: "Give the users new passwords"},
	}
}

// Operate implements plugin.Operator.
func (Plugin) Operate(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	switch call.Operation {
	case plugin.Backup:
		return backupSteps(call), nil
	case plugin.Restore:
		return restoreSteps(call), nil
	case plugin.Recover:
		return recoverSteps(call), nil
	}
	runner, err := runnerOf(call)
	if err != nil {
		return nil, err
	}
	switch call.Operation {
	case switchover:
		return switchoverSteps(call)
	case reinit:
		return reinitSteps(call)
	case dropDatabase, dropUser:
		return dropSteps(call, runner)
	case plugin.Rotate:
		catalog := catalogOf(call.ClusterSettings)
		former := catalog
		former.former = true
		action := &protocol.Action{Command: catalog.command(catalog), Undo: new(former.command(catalog))}
		return []plugin.Step{{Summary: "set the users' passwords", Node: runner, Run: action}}, nil
	}
	return []plugin.Step{step(runner, "count the tables", "verify")}, nil
}

func healthyPrimary(call *plugin.Call) (string, error) {
	if primary := call.Facts.Leader; slices.Contains(call.Healthy, primary) {
		return primary, nil
	}
	return "", problem.New("there is no healthy primary", "wait for Patroni to choose one; if it cannot, see `caravan cluster recover`")
}

// switchoverSteps has the other replicas stand aside for a named one, since only the synchronous standby can take over.
func switchoverSteps(call *plugin.Call) ([]plugin.Step, error) {
	primary, err := healthyPrimary(call)
	wanted := call.Parameters.Text("to")
	if err != nil || wanted == primary {
		return nil, err
	}
	replicas := healthyMembers(call)[1:]
	if len(replicas) == 0 || wanted != "" && !slices.Contains(replicas, wanted) {
		return nil, problem.New("only a healthy replica can become the primary", "`caravan cluster show` lists them")
	}
	var aside, back []plugin.Step
	for _, replica := range replicas {
		if wanted != "" && replica != wanted {
			aside = append(aside, standAside(replica))
			back = append(back, withUndo(step(replica, "have "+replica+" stand by again", "stand-aside", "off"), "stand-aside", "off"))
		}
	}
	move := step(primary, "switch over from "+primary, "step-down", wanted)
	return slices.Concat(aside, []plugin.Step{move}, back, []plugin.Step{step(primary, "wait until "+primary+" follows", "catch-up")}), nil
}

func reinitSteps(call *plugin.Call) ([]plugin.Step, error) {
	primary, err := healthyPrimary(call)
	node := call.Parameters.Text("node")
	if err == nil && (node == primary || !runsPostgres(call, node)) {
		err = problem.New(node+" is no replica", "name one; for the primary, run the operation switchover first")
	}
	return []plugin.Step{step(primary, "copy the data to "+node, "reinit", node)}, err
}

func dropSteps(call *plugin.Call, runner string) ([]plugin.Step, error) {
	catalog := catalogOf(call.ClusterSettings)
	subject := call.Parameters.Text("name")
	kind, isListed, isNeeded := "database", catalog.databases[subject] != "", isBuiltIn(subject)
	if call.Operation == dropUser {
		kind, isListed, isNeeded = "user", catalog.users[subject] != "", subject == superuser || subject == ownRole
	}
	switch {
	case isListed:
		return nil, problem.New("the cluster's file lists the "+kind+" "+subject, "take it out there, and apply that first")
	case isNeeded || !databaseName.MatchString(subject):
		return nil, problem.New("the "+kind+" "+problem.Quote(subject)+" is not one that a file could have listed", "")
	}
	return []plugin.Step{step(runner, "drop the "+kind+" "+subject, "drop", kind, subject)}, nil
}
