package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/problem"
)

// The operations that Caravan knows the meaning of. Each has a command of its own.
const (
	// Backup is one step on Call.Node, whose standard output is the backup. No step means that this node cannot give one.
	Backup = "backup"
	// Restore fills the staged disks from a backup.
	Restore = "restore"
	// Recover fills the staged disks from the data of Call.Node.
	Recover = "recover"
	// Rotate has the software take new passwords. Its steps, if it needs any, come when the nodes have them in their files.
	Rotate = "rotate"
)

// Verify is an ordinary operation that, if the plugin has it, also ends every restore.
const Verify = "verify"

// NodeName is the type of a parameter that names one of the cluster's nodes.
const NodeName = "node"

// Operation is a named action on a running cluster.
type Operation struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	Parameters  []Parameter `json:"parameters,omitempty"`
	// Needs lists the programs that it takes, beyond those of the plugin.
	Needs []Need `json:"needs,omitempty"`
	// Destroys says what is lost by it, such as "the history of all keys". The user is asked first.
	Destroys string `json:"destroys,omitempty"`
	// Offline, for rotate, says that old and new passwords do not work together, so that all nodes must restart at once.
	Offline bool `json:"offline,omitempty"`
	// Extension is that of a backup's file in the software's own format, such as .db.
	Extension string `json:"extension,omitempty"`
}

// Parameter is one of an operation's. Its type is that of a setting, or NodeName.
type Parameter struct {
	Name        string         `json:"name"`
	Type        string         `json:"type"`
	Description string         `json:"description,omitempty"`
	Required    bool           `json:"required,omitempty"`
	Default     document.Value `json:"default,omitempty"`
	Choices     []string       `json:"choices,omitempty"`
	Min         *int64         `json:"min,omitempty"`
	Max         *int64         `json:"max,omitempty"`
}

// Stop says how a cluster starts again once its staged disks have replaced the old ones.
type Stop struct {
	// Founders start as a new cluster does; by default all nodes. The rest then join, one by one.
	Founders []string `json:"founders,omitempty"`
	// Disks are replaced on each node that has them; by default all.
	Disks []string `json:"disks,omitempty"`
}

// Staged is where a restore or recover puts the data that is to replace a disk's. It is empty at first.
func Staged(disk string) string { return protocol.Staged(disk) }

// Operation finds an operation by name.
func (d Description) Operation(name string) (Operation, bool) {
	i := slices.IndexFunc(d.Operations, func(operation Operation) bool { return operation.Name == name })
	if i < 0 {
		return Operation{}, false
	}
	return d.Operations[i], true
}

// Require finds one of the operations that Caravan knows the meaning of, or refuses.
func (d Description) Require(name string) (Operation, error) {
	operation, found := d.Operation(name)
	if !found {
		return operation, problem.New("plugin "+d.Name+" has no "+name, "`caravan plugin show "+d.Name+"` lists what it can do")
	}
	return operation, nil
}

// HasOwnCommand reports whether an operation is not for `cluster run`.
func (o Operation) HasOwnCommand() bool {
	return o.Name == Backup || o.Name == Restore || o.Name == Recover || o.Name == Rotate
}

// Bind checks the parameters that a user has given, and returns them with their types and the defaults.
func (o Operation) Bind(given map[string]string, nodes []string) (Settings, problem.List) {
	var problems problem.List
	var names []string
	bound := Settings{}
	for _, parameter := range o.Parameters {
		names = append(names, parameter.Name)
		value := parameter.Default
		if text, isGiven := given[parameter.Name]; isGiven {
			value = document.ValueOf(text)
		}
		if value.IsNull() {
			if parameter.Required {
				problems.Add(parameter.Name, "operation "+o.Name+" needs this parameter", "add "+parameter.Name+"=VALUE")
			}
			continue
		}
		key := parameter.key(nodes)
		if cause, fix := key.checkValue(value); cause != "" {
			problems.Add(parameter.Name, cause, fix)
		}
		bound[parameter.Name], _ = key.convert(value)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			problems.Add("", "operation "+o.Name+" has no parameter "+problem.Quote(name), problem.Suggest(name, names))
		}
	}
	return bound, problems
}

// key lets a parameter be checked as a setting is.
func (p Parameter) key(nodes []string) ConfigKey {
	if p.Type == NodeName {
		return ConfigKey{Type: String, Choices: nodes}
	}
	return ConfigKey{Type: p.Type, Choices: p.Choices, Min: p.Min, Max: p.Max}
}

func (d Description) checkOperation(i int) error {
	operation := d.Operations[i]
	sameName := func(other Operation) bool { return other.Name == operation.Name }
	if !plainName.MatchString(operation.Name) || slices.ContainsFunc(d.Operations[:i], sameName) {
		return errors.New("an operation needs a plain name of its own")
	}
	if _, restores := d.Operation(Restore); operation.Name == Backup && !restores {
		return errors.New("a plugin that has backup needs restore too")
	}
	if operation.Extension != "" && !plainName.MatchString("x"+operation.Extension) {
		return errors.New("the extension must be plain, such as .tar.gz")
	}
	for _, parameter := range operation.Parameters {
		if !plainName.MatchString(parameter.Name) || !slices.Contains([]string{String, Int, Bool, NodeName}, parameter.Type) {
			return errors.New("a parameter needs a plain name, and the type string, int, bool or node")
		}
		if cause, _ := parameter.key(nil).checkValue(parameter.Default); cause != "" && !parameter.Default.IsNull() {
			return fmt.Errorf("the default of %s: %s", parameter.Name, cause)
		}
	}
	return nil
}

// Operate runs operate, for Call.Operation.
func (g Guarded) Operate(ctx context.Context, call *Call) ([]Step, error) {
	operator, ok := optional[Operator](g, HookOperate)
	if !ok && call.Operation == Rotate {
		return nil, nil
	}
	if !ok {
		return nil, &Error{Plugin: g.Name, Hook: HookOperate, Err: errors.New("it lists operations, and has no such hook")}
	}
	return g.steps(ctx, HookOperate, call, operator.Operate)
}
