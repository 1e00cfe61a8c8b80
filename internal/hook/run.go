package hook

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
)

// Run is one script on one node.
type Run struct {
	Name string
	// Skipped says why it does not run. Under Strict that is an error.
	Skipped string
	Strict  bool
	Do      Program
	Undo    *Program
	Timeout time.Duration
	Retries int
	MayFail bool
	Env     map[string]string
	// UndoEnv, if it is set, takes the place of Env for the undo.
	UndoEnv map[string]string
	// Repeatable allows a new run when the outcome of the last one is unknown.
	Repeatable bool
	values     map[string]string
	// inputs put on the node what the program reads.
	inputs []protocol.Step
}

// Program is a script to write, or a program of an image.
type Program struct {
	// Path is under the node's root.
	Path string
	text []byte
	args []string
	// imageDigest is set for a program of an image, which is linked at imageDir.
	imageDigest, imageDir string
}

// Text is the script as the node gets it.
func (r Run) Text() []byte { return Render(unindent(r.Do.text), r.values) }

// Steps returns the agent's steps for the run, with ids under a prefix. The last is the script's own.
func (r Run) Steps(prefix string, node protocol.Environment) []protocol.Step {
	if r.Skipped != "" {
		return nil
	}
	action := &protocol.Action{Command: r.command(r.Do, node, r.Env)}
	action.Retries = r.Retries
	image := r.Do
	if r.Undo != nil {
		undoEnv := r.UndoEnv
		if undoEnv == nil {
			undoEnv = r.Env
		}
		action.Undo = new(r.command(*r.Undo, node, undoEnv))
		if image.imageDigest == "" {
			image = *r.Undo
		}
	}
	steps := slices.Clone(r.inputs)
	if image.imageDigest != "" {
		steps = append(steps, imageSteps(r.Name, image.imageDigest, image.imageDir)...)
	}
	steps = append(steps, protocol.Step{Summary: r.Name, Run: action, MayFail: r.MayFail})
	for i := range steps {
		steps[i].ID = fmt.Sprintf("%s.%d", prefix, i)
	}
	return steps
}

func imageSteps(purpose, digest, dir string) []protocol.Step {
	return []protocol.Step{
		{Summary: "fetch the image to " + purpose, FetchImage: digest},
		{Summary: "use the image to " + purpose, UseImage: digest, ImageDir: dir},
	}
}

func (r Run) command(program Program, node protocol.Environment, own map[string]string) protocol.Command {
	env := protocol.Environment{Path: node.Path, Vars: map[string]string{}}
	maps.Copy(env.Vars, node.Vars)
	maps.Copy(env.Vars, own)
	args := append([]string{"./" + program.Path}, program.args...)
	command := protocol.Command{Args: args, Env: env, TimeoutSeconds: r.Timeout.Seconds(), Repeatable: r.Repeatable}
	if program.imageDigest != "" {
		command.Args = append([]string{"/bin/sh", "-c", launcher}, command.Args...)
		return command
	}
	command.Script = &protocol.Script{Path: program.Path, Text: Render(unindent(program.text), r.values)}
	command.Args = append(interpreter(command.Script.Text), command.Args...)
	return command
}
