package plugin

import (
	"errors"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

// accountName leaves room for the prefix that a host's account gets, within the 32 bytes that Linux allows.
var accountName = pattern.New(`^[a-z][a-z0-9-]{0,23}$`)

func (d Description) checkAccount() error {
	if d.Account != "" && (!accountName.MatchString(d.Account) || d.Account == protocol.Root) {
		return errors.New("it must be up to 24 lower-case letters, digits and hyphens, starting with a letter, and not root")
	}
	return nil
}

// SettleAccount decides for a file that does not say whether its services are unprivileged: those of a new cluster are,
// and those of one that exists stay as they are. The earlier cluster is nil for a new one.
func (d Description) SettleAccount(earlier, c *cluster.Cluster) (problems problem.List) {
	switch {
	case d.Account == "" && c.IsUnprivileged():
		problems.Add("unprivileged", "plugin "+d.Name+" names no account for its services", "remove the field")
	case d.Account == "" || c.Unprivileged != nil:
	case earlier == nil:
		c.Unprivileged = new(true)
	default:
		c.Unprivileged = earlier.Unprivileged
	}
	return problems
}

// AccountName is that of the node's account in a planned revision, or empty if all of its services run as root.
func (s NodeState) AccountName() string {
	for _, service := range s.Services {
		if service.Env.IsUnprivileged() {
			return service.Env.Account
		}
	}
	return ""
}

// checkPrivileges keeps a plugin from setting what is Caravan's to set.
func checkPrivileges(state NodeState) error {
	environments := []protocol.Environment{state.Env}
	for i, service := range state.Services {
		if service.Limits != nil {
			return fmt.Errorf("services[%d].limits: Caravan sets them, from the flavor", i)
		}
		environments = append(environments, service.Env)
	}
	if slices.ContainsFunc(environments, protocol.Environment.IsUnprivileged) {
		return errors.New("env.account: it can only be root; the description names the account")
	}
	for _, path := range state.Owns {
		if !isManageable(path) || isWithinAny(path, "bin", protocol.StateDir, protocol.SharedDir) {
			return fmt.Errorf("owns: %q is not a clean path inside the node's root and outside bin/, var/, %s/ and %s/",
				path, protocol.ImageDir, protocol.StateDir)
		}
	}
	return nil
}

func isWithinAny(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return protocol.IsWithin(path, dir) })
}
