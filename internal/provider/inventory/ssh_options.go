package inventory

import (
	"cmp"

	"github.com/anmitsu/go-shlex"

	"caravan/internal/problem"
	"caravan/internal/provider/sshconfig"
)

func (c *Connection) readOptions(text string) error {
	words, err := shlex.Split(text, true)
	if err != nil {
		return problem.New("the arguments for ssh cannot be split into words", "close their quotes")
	}
	options, _ := sshconfig.Arguments(words)
	if options["stricthostkeychecking"] != "" && options["stricthostkeychecking"] != "yes" {
		c.Notes = append(c.Notes, "StrictHostKeyChecking is ignored: Caravan always checks host keys")
	}
	c.ConfigFile = options["F"]
	proxyJump := cmp.Or(options["J"], options["proxyjump"])
	jump, err := sshconfig.ParseJump(proxyJump, options["proxycommand"])
	if jump == nil {
		c.Direct = proxyJump == sshconfig.None || options["proxycommand"] == sshconfig.None
		return err
	}
	c.Jump, c.JumpKeyFile = &jump.Login, jump.KeyFile
	return err
}
