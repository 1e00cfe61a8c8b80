// Package process starts a node's processes so that they outlive the agent and can be found again.
package process

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"caravan/agent/internal/account"
	"caravan/agent/internal/ledger"
	"caravan/agent/protocol"
	"caravan/internal/sys/shell"
)

// Host is the place where a node's processes run.
type Host struct {
	Root     string
	StateDir string
	// ImageCache may be shared by the agents of one machine.
	ImageCache string
	// Ledger is set on a host that the node has to itself.
	Ledger ledger.Ledger
	// Systemd is set if it runs the agent. Services and commands then get scopes of their own.
	Systemd bool
	// Vars are the node's own variables, set for every process.
	Vars map[string]string
}

// Account returns the keeper of the node's account, through which the agent also reaches the files that this may own.
func (h Host) Account() account.Keeper {
	return account.Keeper{Root: h.Root, StateDir: h.StateDir, ImageCache: h.ImageCache, Ledger: h.Ledger}
}

// Prepare makes the directories that the host writes to.
func (h Host) Prepare() error {
	for _, dir := range []string{h.state(protocol.ProcessDir), h.state(runDir), h.state(toolDir)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	// Without it the agent still answers, and says why no service starts.
	_ = h.Account().MakeLogDir()
	return nil
}

const toolDir = "bin"

// AddTool puts a command on the node's PATH, which runs args followed by its own arguments.
func (h Host) AddTool(name string, args ...string) error {
	script := "#!/bin/sh\nexec " + shell.Join(args) + ` "$@"` + "\n"
	staged := h.state(toolDir, "."+name)
	if err := os.WriteFile(staged, []byte(script), 0o700); err != nil {
		return err
	}
	return os.Rename(staged, h.state(toolDir, name))
}

func (h Host) state(parts ...string) string {
	return filepath.Join(h.StateDir, filepath.Join(parts...))
}

func (h Host) environ(extra protocol.Environment) []string {
	image := filepath.Join(h.Root, protocol.ImageDir)
	second := filepath.Join(h.Root, protocol.SecondImageDir)
	path := []string{filepath.Join(h.Root, "bin"), image, filepath.Join(image, "bin"), second, filepath.Join(second, "bin")}
	// The tools speak with the agent's key.
	if !extra.IsUnprivileged() {
		path = append(path, h.state(toolDir))
	}
	path = append(path, protocol.ExpandPath(extra.Path)...)
	path = append(path, cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	environ := append(os.Environ(), "PATH="+strings.Join(path, ":"))
	for _, vars := range []map[string]string{extra.Vars, h.Vars} {
		for _, name := range slices.Sorted(maps.Keys(vars)) {
			environ = append(environ, name+"="+vars[name])
		}
	}
	return environ
}

// shell runs a fixed script in a session of its own. The arguments reach it as data.
// Going through the shell also finds programs on the node's PATH rather than the agent's.
func (h Host) shell(ctx context.Context, script string, args []string, env protocol.Environment) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "caravan"}, args...)...)
	cmd.Dir = h.Root
	cmd.Env = h.environ(env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// addProgram appends the arguments of the program that a script is to run. The script itself runs as the agent's user.
func (h Host) addProgram(cmd *exec.Cmd, args []string, env protocol.Environment) {
	if env.IsUnprivileged() {
		prefix, err := h.Account().Prefix(cmd)
		cmd.Err = cmp.Or(cmd.Err, err)
		cmd.Args = append(cmd.Args, prefix...)
	}
	cmd.Args = append(cmd.Args, args...)
}

// Attached returns a command whose process group is killed when ctx ends.
func (h Host) Attached(ctx context.Context, args []string, env protocol.Environment) *exec.Cmd {
	cmd := h.shell(ctx, `exec "$@"`, nil, env)
	h.addProgram(cmd, args, env)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}
