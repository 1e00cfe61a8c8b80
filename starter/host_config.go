package starter

import (
	"cmp"
	"context"
	"os"
	"slices"

	"caravan/internal/cluster/host"
	"caravan/internal/problem"
	"caravan/internal/provider/inventory"
	"caravan/internal/provider/sshconfig"
)

const usualSSHConfig = "~/.ssh/config"

// sshConfigs takes from ssh's config files what the flags and the inventory leave open.
type sshConfigs struct {
	flags *hostFlags
	ring  *keyRing
	notes []string
	// knownHosts lists the files that the configs have added to the ring.
	knownHosts []string
	// broken holds the files that ssh has refused, so that each is told of once.
	broken []string
}

// fillIn only warns of trouble with a file that nobody has named, since the command may have all that it needs.
func (s *sshConfigs) fillIn(ctx context.Context, c inventory.Connection) (inventory.Connection, error) {
	named := cmp.Or(s.flags.sshConfig, c.ConfigFile)
	file := inHome(cmp.Or(named, usualSSHConfig))
	if _, err := os.Stat(file); named == sshconfig.None || named == "" && err != nil || slices.Contains(s.broken, file) {
		return c, nil
	}
	err := s.resolve(ctx, file, &c)
	if err != nil && named == "" {
		s.notes = append(s.notes, usualSSHConfig+" is not followed in full: "+err.Error())
		return c, nil
	}
	return c, err
}

func (s *sshConfigs) resolve(ctx context.Context, file string, c *inventory.Connection) error {
	c.SSH.User = cmp.Or(c.SSH.User, s.flags.user)
	settings, err := s.complete(ctx, file, &c.SSH)
	if err != nil {
		return err
	}
	givenKey := cmp.Or(c.KeyFile, s.flags.key)
	c.KeyFile = s.keyFile(givenKey, settings)
	if c.Jump != nil {
		// The command's user and key serve for the jump host that it names.
		c.Jump.User = cmp.Or(c.Jump.User, s.flags.user)
	} else {
		givenKey = ""
		if err := takeJump(c, settings); err != nil || c.Jump == nil {
			return err
		}
	}
	if settings, err = s.complete(ctx, file, c.Jump); err != nil {
		return err
	}
	c.JumpKeyFile = s.keyFile(cmp.Or(c.JumpKeyFile, s.flags.jumpKey, givenKey), settings)
	if settings.ProxyJump != "" || settings.ProxyCommand != "" {
		return problem.New("the jump host "+c.Jump.Address+" has one of its own", "use one jump host that the workers reach")
	}
	return nil
}

func takeJump(c *inventory.Connection, settings sshconfig.Settings) error {
	if c.Direct {
		return nil
	}
	jump, err := sshconfig.ParseJump(settings.ProxyJump, settings.ProxyCommand)
	if err == nil && jump != nil {
		c.Jump, c.JumpKeyFile = &jump.Login, jump.KeyFile
	}
	return err
}

func (s *sshConfigs) complete(ctx context.Context, file string, login *host.Login) (sshconfig.Settings, error) {
	settings, err := sshconfig.Resolve(ctx, file, *login)
	if err != nil {
		s.broken = append(s.broken, file)
		return settings, err
	}
	*login = settings.Login
	for _, path := range settings.KnownHosts {
		if len(s.flags.knownHosts) > 0 || slices.Contains(s.knownHosts, path) {
			continue
		}
		s.knownHosts = append(s.knownHosts, path)
		if err := s.ring.readKnownHosts(path); err != nil {
			return settings, err
		}
	}
	if settings.HostKeyAlias != "" && len(login.HostKeys) == 0 {
		login.HostKeys = s.ring.knownHosts.Host(settings.HostKeyAlias, sshPort)
	}
	return settings, nil
}

func (s *sshConfigs) keyFile(given string, settings sshconfig.Settings) string {
	if given == "" && settings.KeyFile != "" && !s.flags.sshAgent {
		s.notes = append(s.notes, "the control plane gets the key "+settings.KeyFile+", which ssh's config names; pass --key for another")
	}
	return cmp.Or(given, settings.KeyFile)
}
