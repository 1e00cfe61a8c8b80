package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
)

// writeScript returns the arguments that run a command. It leaves a file alone that is already right,
// and otherwise makes a new one, which spares any earlier run that still reads the old.
func (h Host) writeScript(command protocol.Command) ([]string, error) {
	script := command.Script
	args := slices.Clone(command.Args)
	if script == nil {
		return args, nil
	}
	if !filepath.IsLocal(script.Path) {
		return nil, fmt.Errorf("%q is not a path inside the node's root", script.Path)
	}
	onHost := h.Ledger != "" && strings.HasPrefix(filepath.Clean(script.Path), protocol.ScriptsDir)
	if at := slices.Index(args, "./"+script.Path); onHost && at >= 0 {
		args[at] = filepath.Join("/", script.Path)
		return args, h.writeHostScript(args[at], script.Text)
	}
	files := h.Account()
	present, err := files.ReadFile(script.Path, protocol.MaxMessageBytes)
	// A script for the account is written anew, since the node may have had none when it last ran.
	if err == nil && bytes.Equal(present, script.Text) && !command.Env.IsUnprivileged() {
		return args, nil
	}
	if err := files.MakeDirs(filepath.Dir(script.Path), 0o755); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o700)
	if command.Env.IsUnprivileged() {
		mode = 0o750
	}
	release := proc.HoldForks()
	defer release()
	file, err := files.Create(script.Path, mode)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(script.Text)
	return args, errors.Join(err, file.Close())
}

func (h Host) writeHostScript(path string, text []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, text) {
		return nil
	}
	return h.Ledger.WriteFile(path, text, 0o700)
}
