package hook

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"time"

	"caravan/agent/protocol"
)

const scriptsDir = "etc/bkeagent/scripts/"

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
	values  map[string]string
}

// Program is a script to write, or a program of an image.
type Program struct {
	// Path is under the node's root.
	Path string
	text []byte
	// imageDigest is set for a program of an image, which is linked at imageDir.
	imageDigest, imageDir string
}

// Text is the script as the node gets it.
func (r Run) Text() []byte { return Render(r.Do.text, r.values) }

// Steps returns the agent's steps for the run, with ids under a prefix. The last is the script's own.
func (r Run) Steps(prefix string, node protocol.Environment) (steps []protocol.Step) {
	if r.Skipped != "" {
		return nil
	}
	env := protocol.Environment{Path: node.Path, Vars: map[string]string{}}
	maps.Copy(env.Vars, node.Vars)
	maps.Copy(env.Vars, r.Env)
	steps, args := r.install(r.Do)
	action := &protocol.Action{Command: protocol.Command{Args: args, Env: env, TimeoutSeconds: r.Timeout.Seconds(), Retries: r.Retries}}
	if r.Undo != nil {
		more, args := r.install(*r.Undo)
		steps, action.Undo = append(steps, more...), &protocol.Command{Args: args, Env: env, TimeoutSeconds: r.Timeout.Seconds()}
	}
	steps = append(steps, protocol.Step{Summary: r.Name, Run: action, MayFail: r.MayFail})
	for i := range steps {
		steps[i].ID = fmt.Sprintf("%s.%d", prefix, i)
	}
	return steps
}

// install returns the steps that put a program on the node, and how to run it.
func (r Run) install(program Program) (steps []protocol.Step, args []string) {
	if program.imageDigest != "" {
		return []protocol.Step{
			{Summary: "fetch the image of " + r.Name, FetchImage: program.imageDigest},
			{Summary: "use the image of " + r.Name, UseImage: program.imageDigest, ImageDir: program.imageDir},
		}, []string{"./" + program.Path}
	}
	text := Render(program.text, r.values)
	file := &protocol.File{Path: program.Path, Content: base64.StdEncoding.EncodeToString(text), Base64: true, Mode: 0o700}
	return []protocol.Step{{Summary: "write " + program.Path, WriteFile: file}}, append(interpreter(text), "./"+program.Path)
}

// interpreter reads a #! line as Linux does: a program and at most one argument. Running that directly
// also works where the node's root is mounted noexec.
func interpreter(text []byte) []string {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	line, hasShebang := strings.CutPrefix(string(first), "#!")
	if line = strings.TrimSpace(line); !hasShebang || line == "" {
		return []string{"/bin/sh"}
	}
	if gap := strings.IndexAny(line, " \t"); gap >= 0 {
		return []string{line[:gap], strings.TrimSpace(line[gap:])}
	}
	return []string{line}
}
