package account

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"caravan/agent/protocol"
)

// Command is the first argument with which the agent's program becomes the account and runs another.
const Command = "as-account"

// order is the second argument.
type order struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
	// Descriptor is that of the agent's program.
	Descriptor int `json:"descriptor"`
	// Reach is set for a local node. It lists the directories to which the account needs a way.
	Reach []string `json:"reach,omitempty"`
	// Variables are assignments for the account's environment.
	Variables []string `json:"variables"`
}

// ownProgram stays usable when an upgrade has replaced or removed the file.
var ownProgram = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/self/exe") })

// Prefix returns what must go before a program's arguments, within cmd, for it to run as the node's account.
// That is nothing if the node has none, or if the agent's user serves as one. It may add to cmd's files.
func (k Keeper) Prefix(cmd *exec.Cmd) ([]string, error) {
	current, _, err := k.read()
	if err != nil || !current.isSeparate() {
		return nil, err
	}
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	const firstExtra = 3
	o := order{UID: current.UID, GID: current.GID, Descriptor: firstExtra + len(cmd.ExtraFiles)}
	cmd.ExtraFiles = append(cmd.ExtraFiles, program)
	user := userPrefix + current.Name
	if k.Ledger == "" {
		user = nobodyName
		o.Reach = k.reach(current)
	}
	// What a plugin has set stays. Only what describes the agent's own user is replaced.
	for name, value := range map[string]string{"HOME": k.home(), "USER": user, "LOGNAME": user, "TMPDIR": "/tmp"} {
		if lastValue(cmd.Env, name) == os.Getenv(name) {
			o.Variables = append(o.Variables, name+"="+value)
		}
	}
	encoded, err := json.Marshal(o)
	return []string{"/proc/self/fd/" + strconv.Itoa(o.Descriptor), Command, string(encoded)}, err
}

func lastValue(environment []string, name string) string {
	for _, assignment := range slices.Backward(environment) {
		if value, found := strings.CutPrefix(assignment, name+"="); found {
			return value
		}
	}
	return ""
}

// reach lists the node's root, its images and volumes, and the software that the agent's environment names.
func (k Keeper) reach(current record) []string {
	dirs := append(softwareDirs(), k.Root, k.ImageCache)
	for _, relative := range slices.Concat(current.Owns, current.Reads, []string{protocol.ImageDir}) {
		// These paths lead through root's directories alone, so the links on them are Caravan's or an operator's.
		for ; relative != "."; relative = filepath.Dir(relative) {
			if target, err := os.Readlink(filepath.Join(k.Root, relative)); err == nil && filepath.IsAbs(target) {
				dirs = append(dirs, target)
			}
		}
	}
	for _, dir := range dirs {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dirs = append(dirs, resolved)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// softwareDirs takes the directory above each bin too, since programs keep their libraries beside it.
func softwareDirs() (dirs []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dirs = append(dirs, dir)
		if filepath.Base(dir) == "bin" {
			dirs = append(dirs, filepath.Dir(filepath.Clean(dir)))
		}
	}
	for _, assignment := range os.Environ() {
		if name, dir, _ := strings.Cut(assignment, "="); strings.HasSuffix(name, "_HOME") && !strings.HasPrefix(name, "XDG_") {
			dirs = append(dirs, dir)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}
