package starter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os/user"

	"github.com/spf13/cobra"

	"caravan/internal/cluster/host"
	"caravan/internal/problem"
	"caravan/internal/provider/inventory"
	"caravan/internal/provider/sshconfig"
	"caravan/internal/wire"
)

const sshPort = 22

// hostFlags are the options of add and import. They fill in what an inventory leaves out.
type hostFlags struct {
	user, key, jump, jumpKey, jumpHostKey string
	sshConfig                             string
	knownHosts, labels                    []string
	sudo, sshAgent, maintenance           bool
	request                               wire.AddHostsRequest
}

func (f *hostFlags) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.user, "user", "", "the account to log in as; by default your own name")
	flags.StringVar(&f.key, "key", "", "the file of a private key, which the control plane stores encrypted")
	flags.BoolVar(&f.sshAgent, "ssh-agent", false,
		"log in with the worker's ssh-agent rather than with any key file (admins only)")
	flags.BoolVar(&f.sudo, "sudo", false, "become root with sudo, which must ask for no password")
	flags.StringVar(&f.jump, "jump", "", "log in by way of [USER@]ADDRESS[:PORT]; or none, whatever ssh's config says")
	flags.StringVar(&f.jumpKey, "jump-key", "", "the file of the jump host's private key, if it is another")
	flags.StringVar(&f.jumpHostKey, "jump-host-key", "", "the jump host's key, or the key's SHA256 fingerprint")
	flags.StringArrayVar(&f.knownHosts, "known-hosts", nil,
		"a file of host keys, instead of ~/.ssh/known_hosts and /etc/ssh/ssh_known_hosts")
	flags.StringVar(&f.sshConfig, "ssh-config", "", "ssh's config file, instead of ~/.ssh/config; or none")
	flags.BoolVar(&f.request.AcceptNew, "accept-new", false, "trust and remember the host keys that are not known yet")
	flags.StringArrayVar(&f.labels, "label", nil, "a label, as NAME=VALUE")
	flags.BoolVar(&f.maintenance, "maintenance", false, "give it no node for now")
	flags.BoolVar(&f.request.DryRun, "dry-run", false, "log in and report, and add nothing")
	command.MarkFlagsMutuallyExclusive("key", "ssh-agent")
}

func (a *app) hostAddCommand() *cobra.Command {
	var flags hostFlags
	var nodeAddress, hostKey string
	run := func(ctx context.Context, args []string) error {
		login, err := host.ParseLogin(args[len(args)-1])
		if err != nil {
			return err
		}
		if hostKey != "" {
			login.HostKeys = []string{fingerprintOf(hostKey)}
		}
		name := args[0]
		if len(args) == 1 {
			name = login.Address
		}
		spec := host.Spec{Name: name, SSH: login, NodeAddress: nodeAddress}
		return a.addHosts(ctx, &flags, []inventory.Connection{{Spec: spec}}, nil)
	}
	command := a.command("add NAME [[USER@]ADDRESS[:PORT]]", "Add a host, or replace how it is reached",
		cobra.RangeArgs(1, 2), run)
	flags.bind(command)
	command.Flags().StringVar(&hostKey, "host-key", "", "its host key, or the key's SHA256 fingerprint")
	command.Flags().StringVar(&nodeAddress, "node-address", "",
		"the IP address for its node; by default the one at which SSH arrives")
	return command
}

// addHosts adds nothing if there are problems already, and only looks for more.
func (a *app) addHosts(ctx context.Context, flags *hostFlags, connections []inventory.Connection, problems problem.List) error {
	labels, err := parseLabels(flags.labels)
	if err != nil {
		return err
	}
	jump, err := host.ParseLogin(flags.jump)
	if err != nil {
		return err
	}
	ring, err := a.openKeyRing(flags.knownHosts)
	if err != nil {
		return err
	}
	configs := &sshConfigs{flags: flags, ring: ring}
	for _, given := range connections {
		if given.Jump == nil && flags.jump == sshconfig.None {
			given.Direct = true
		} else if given.Jump == nil && flags.jump != "" {
			given.Jump = new(jump)
		}
		c, err := configs.fillIn(ctx, given)
		problems.AddAt(host.Place(c.Name), err)
		own := c.Labels
		c.Labels = maps.Clone(labels)
		maps.Copy(c.Labels, own)
		entry, err := flags.complete(ctx, ring, c)
		problems.AddAt(host.Place(c.Name), err)
		problems = append(problems, entry.Validate()...)
		flags.request.Hosts = append(flags.request.Hosts, entry)
	}
	a.warnOnce(configs.notes)
	flags.request.RevokedKeys = ring.knownHosts.Revoked()
	problems = append(problems, ring.problems...)
	if len(problems) > 0 {
		return problems
	}
	return a.sendHosts(ctx, flags.request)
}

func (a *app) sendHosts(ctx context.Context, request wire.AddHostsRequest) error {
	reports, err := call[[]wire.HostReport](ctx, a, http.MethodPost, "/hosts", request)
	if err != nil {
		return err
	}
	verdict := a.showHostReports(reports)
	if request.DryRun {
		a.note("%s would be added.", wire.Plural(len(reports), "host"))
		return verdict
	}
	a.note("Added %s.", wire.Plural(len(reports), "host"))
	if errors.Is(verdict, exitStatus(exitFailed)) {
		a.note("A host takes no node until what is red has been mended; see `caravan host check`.")
		return nil
	}
	return verdict
}

func (f *hostFlags) complete(ctx context.Context, ring *keyRing, c inventory.Connection) (wire.HostEntry, error) {
	privateKey := func(file string) string {
		if f.sshAgent || file == "" {
			return ""
		}
		return ring.privateKey(ctx, file)
	}
	entry := wire.HostEntry{Spec: c.Spec}
	entry.Sudo = *cmp.Or(c.Become, &f.sudo)
	entry.Maintenance = f.maintenance
	keyFile := cmp.Or(c.KeyFile, f.key)
	f.completeLogin(&entry.SSH, ring)
	entry.PrivateKeys.SSH = privateKey(keyFile)
	if entry.Jump != nil {
		if f.jumpHostKey != "" {
			entry.Jump.HostKeys = []string{fingerprintOf(f.jumpHostKey)}
		}
		f.completeLogin(entry.Jump, ring)
		entry.PrivateKeys.Jump = privateKey(cmp.Or(c.JumpKeyFile, f.jumpKey, keyFile))
	}
	if keyFile == "" && !f.sshAgent {
		return entry, problem.New("there is no key to log in with",
			"pass --key FILE or --ssh-agent, or name an IdentityFile in ~/.ssh/config")
	}
	return entry, nil
}

func (f *hostFlags) completeLogin(login *host.Login, ring *keyRing) {
	login.User = cmp.Or(login.User, f.user, ownUserName())
	login.Port = cmp.Or(login.Port, sshPort)
	login.SSHAgent = f.sshAgent
	if len(login.HostKeys) == 0 {
		login.HostKeys = ring.knownHosts.Host(login.Address, login.Port)
		login.HostAuthorities = ring.knownHosts.Authorities(login.Address, login.Port)
	}
}

// ownUserName is empty if the system does not know it.
func ownUserName() string {
	self, err := user.Current()
	if err != nil {
		return ""
	}
	return self.Username
}
