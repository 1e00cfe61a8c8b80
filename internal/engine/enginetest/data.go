package enginetest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
)

// The operations of Quorum beside backup, restore and recover.
const (
	// Pause is a step on each healthy node in turn, during which it does not serve. It has no undo.
	Pause = "pause"
	// KeyParameter is a number that Pause takes.
	KeyParameter = "seconds"
)

const (
	copyVerb = "copy"
	// backupPadding makes a backup span several of the encryption's chunks.
	backupPadding = 200 << 10
)

func operations() []plugin.Operation {
	return []plugin.Operation{
		{Name: plugin.Backup, Extension: ".json"},
		{Name: plugin.Restore},
		{Name: plugin.Recover},
		{Name: plugin.Verify},
		{Name: plugin.Rotate},
		{Name: Pause, Parameters: []plugin.Parameter{{Name: KeyParameter, Type: plugin.Int, Default: "1", Min: new(int64(1))}}},
	}
}

// Operate implements plugin.Operator.
func (Quorum) Operate(_ context.Context, call *plugin.Call) (steps []plugin.Step, _ error) {
	run := func(node, verb string) plugin.Step {
		return plugin.Step{Summary: verb + " " + node, Node: node, Run: &protocol.Action{Command: memberCommand(verb, node)}}
	}
	voters := cluster.Names(call.Cluster.Running(Voter))
	switch call.Operation {
	case plugin.Backup:
		if slices.Contains(voters, call.Node) {
			steps = append(steps, run(call.Node, plugin.Backup))
		}
	case plugin.Restore:
		for _, voter := range voters {
			steps = append(steps, plugin.Step{Summary: "load", Node: voter, Fetch: plugin.Staged(cluster.DataDir) + "/all", Together: true})
		}
		steps = append(steps, plugin.Step{Summary: "stop", Stop: &plugin.Stop{}})
	case plugin.Recover:
		steps = append(steps, plugin.Step{Summary: "stop", Stop: &plugin.Stop{Founders: []string{call.Node}}}, run(call.Node, copyVerb))
	case plugin.Rotate:
	case plugin.Verify:
		steps = append(steps, run(voters[0], plugin.Verify))
	default:
		for _, voter := range call.Healthy {
			step := run(voter, Pause)
			step.Pauses = true
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// Stream gives a node's writes as a backup. A step that is set to fail breaks it off halfway.
func (a agents) Stream(_ context.Context, target protocol.Target, _ protocol.Command, to io.Writer) (result protocol.Result, err error) {
	var backup string
	err = a.call(target, func(n *node) error {
		backup = string(document.ValueOf(n.disk.writes)) + strings.Repeat(" ", backupPadding)
		if a.failBefore.strikes(n.name, protocol.Step{Summary: plugin.Backup}) {
			backup = backup[:len(backup)/2]
			result.Error = errInjected.Error()
		}
		return nil
	})
	if err == nil {
		_, err = io.WriteString(to, backup)
	}
	return result, err
}

func (w *World) fetch(n *node, fetch protocol.Fetch) error {
	backup, err := w.download(n.id, fetch.Backup)
	if err != nil {
		return err
	}
	if protocol.Digest(backup) != fetch.SHA256 {
		return errors.New("it has another checksum")
	}
	n.staged.inUse = true
	return json.Unmarshal(backup, &n.staged.writes)
}

// swap also ends the old quorum, which the nodes that start next do not know of.
func (w *World) swap(n *node, aside string) {
	if _, known := w.before[aside]; !known {
		w.before[aside] = w.software
		w.founders = ""
		w.members = map[string]bool{}
	}
	n.aside[aside] = *n.disk
	*n.disk = n.staged
	n.hadData = false
}

func (w *World) swapUndoer(n *node, aside string) func() error {
	hadData := n.hadData
	return func() error {
		old, swapped := n.aside[aside]
		if !swapped {
			return nil
		}
		*n.disk = old
		n.hadData = hadData
		delete(n.aside, aside)
		w.founders = w.before[aside].founders
		w.members = w.before[aside].members
		return nil
	}
}

// SetAside counts the copies of old data that a node keeps.
func (w *World) SetAside(name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.nodes[name].aside)
}
