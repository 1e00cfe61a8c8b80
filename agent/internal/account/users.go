package account

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"caravan/agent/internal/ledger"
)

const (
	// userPrefix keeps clear of the accounts that the software's own packages make.
	userPrefix = "caravan-"
	noLogin    = "/bin/false"
	// Linux itself uses this number for nobody.
	nobodyID   = 65534
	nobodyName = "nobody"
)

// ensureUser makes a user with a group of its own. One that the host's owner has made is used, and stays theirs.
func ensureUser(made ledger.Ledger, name, home string) (uid, gid int, err error) {
	user := userPrefix + name
	if _, _, err := lookUp(user); err != nil {
		if err := made.RecordUser(user); err != nil {
			return 0, 0, err
		}
		if err := addUser(user, home); err != nil {
			return 0, 0, fmt.Errorf("making the account %s: %w; make it yourself, or set `unprivileged: false`", user, err)
		}
	}
	uid, gid, err = lookUp(user)
	if err == nil && (uid == 0 || gid == 0) {
		err = fmt.Errorf("the account %s has root's user or group; remove it, and Caravan makes its own", user)
	}
	return uid, gid, err
}

// lookUp asks id(1), which also knows the accounts of a directory service.
func lookUp(user string) (uid, gid int, _ error) {
	number := func(option string) (int, error) {
		output, err := run("id", option, user)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(output)
	}
	uid, err := number("-u")
	if err != nil {
		return 0, 0, err
	}
	gid, err = number("-g")
	return uid, gid, err
}

func hasGroup(name string) bool {
	groups, _ := os.ReadFile("/etc/group")
	return bytes.Contains(append([]byte("\n"), groups...), []byte("\n"+name+":"))
}

// hasShadowTools is false on hosts that have only BusyBox's.
func hasShadowTools() bool { return find("useradd") != "" }

func addUser(user, home string) error {
	addGroup := []string{"addgroup", "-S", user}
	add := []string{"adduser", "-S", "-D", "-H", "-G", user, "-h", home, "-s", noLogin, user}
	if hasShadowTools() {
		addGroup = []string{"groupadd", "--system", user}
		add = []string{"useradd", "--system", "--no-create-home", "--gid", user, "--home-dir", home, "--shell", noLogin, user}
	}
	if !hasGroup(user) {
		if _, err := run(addGroup...); err != nil {
			return err
		}
	}
	_, err := run(add...)
	return err
}

// RemoveAll removes the users that Caravan has made on a host, but for that of one account.
func RemoveAll(made ledger.Ledger, except string) error {
	for _, user := range made.Users() {
		if user == userPrefix+except {
			continue
		}
		if err := removeUser(user); err != nil {
			return fmt.Errorf("removing the account %s: %w", user, err)
		}
		if err := made.ForgetUser(user); err != nil {
			return err
		}
	}
	return nil
}

func removeUser(user string) error {
	remove, removeGroup := []string{"deluser", user}, []string{"delgroup", user}
	if hasShadowTools() {
		// Without force, a process in a container that has the same number would keep the user for ever.
		remove, removeGroup = []string{"userdel", "--force", user}, []string{"groupdel", user}
	}
	if _, _, err := lookUp(user); err == nil {
		if _, err := run(remove...); err != nil {
			return err
		}
	}
	if !hasGroup(user) {
		return nil
	}
	_, err := run(removeGroup...)
	return err
}

// find also looks where a login's PATH may not lead.
func find(program string) string {
	for _, candidate := range []string{program, "/usr/sbin/" + program, "/sbin/" + program} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func run(args ...string) (string, error) {
	program := find(args[0])
	if program == "" {
		return "", fmt.Errorf("the host has no %s", args[0])
	}
	output, err := exec.Command(program, args[1:]...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("%s: %w: %s", args[0], err, bytes.TrimSpace(exit.Stderr))
	}
	return strings.TrimSpace(string(output)), err
}

// hasNobody is false in a user namespace that has only root, who is then an unprivileged user of the machine.
func hasNobody() bool {
	ranges, err := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(ranges)) {
		var first, outside, count int64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil && first <= nobodyID && nobodyID < first+count {
			return true
		}
	}
	return err != nil
}
