package inventory

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/anmitsu/go-shlex"

	"caravan/internal/document"
	"caravan/internal/host"
	"caravan/internal/problem"
)

// Connection is what a host's variables say about it. What they do not say is empty.
type Connection struct {
	host.Spec
	KeyFile, JumpKeyFile string
	// Become is nil unless the inventory says whether to use sudo.
	Become *bool
	Notes  []string
}

// OverSSH is false for a host that Ansible reaches in another way.
func (h Host) OverSSH() bool {
	return slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, strings.TrimPrefix(h.Vars["ansible_connection"], "ansible.builtin."))
}

// Connection reads the host's variables. Only the named ones become labels, since any other may be a secret.
func (h Host) Connection(labelVars []string) (c Connection, problems problem.List) {
	place := host.Place(h.Name)
	get := func(names ...string) string {
		for _, name := range names {
			if value := h.Vars[name]; strings.Contains(value, "{{") || strings.Contains(value, "{%") || strings.HasPrefix(value, "$ANSIBLE_VAULT") {
				problems.Add(place, name+" is a template or is encrypted", "write its value out")
			} else if strings.Contains(value, " #") || strings.Contains(value, " ;") {
				problems.Add(place, name+" ends in a comment, which Ansible takes as part of the value", "move the comment to a line of its own")
			} else if value != "" {
				return value
			}
		}
		return ""
	}
	c.Name, c.Labels, c.NodeAddress = h.Name, map[string]string{}, get("caravan_node_address")
	c.SSH = host.Login{Address: cmp.Or(get("ansible_ssh_host", "ansible_host"), h.Name), User: get("ansible_ssh_user", "ansible_user")}
	c.KeyFile = get("ansible_ssh_private_key_file", "ansible_private_key_file")
	if port := get("ansible_ssh_port", "ansible_port"); port != "" {
		if c.SSH.Port, _ = strconv.Atoi(port); c.SSH.Port == 0 {
			problems.Add(place, "the port is "+problem.Quote(port), "give a number from 1 to 65535")
		}
	}
	if text := get("ansible_become"); text != "" {
		become, known := document.ParseBool(cmp.Or(map[string]string{"1": "yes", "0": "no"}[text], text))
		if c.Become = &become; !known {
			problems.Add(place, "ansible_become is "+problem.Quote(text), "write true or false")
		}
		if method := cmp.Or(get("ansible_become_method"), "sudo"); become && !strings.HasSuffix(method, "sudo") {
			problems.Add(place, "Caravan cannot become root with "+problem.Quote(method), "use sudo, or log in as root")
		}
	}
	if h.Vars["ansible_password"]+h.Vars["ansible_ssh_pass"]+h.Vars["ansible_become_password"]+h.Vars["ansible_become_pass"] != "" {
		c.Notes = append(c.Notes, "passwords in the inventory are not used")
	}
	problems.AddAt(place, c.readOptions(get("ansible_ssh_common_args")+" "+get("ansible_ssh_extra_args")+" "+get("ansible_ssh_args")))
	for _, name := range h.Groups {
		c.Labels[host.GroupLabel+name] = "true"
	}
	for _, name := range labelVars {
		if value := get(name); value != "" {
			c.Labels[name] = value
		}
	}
	return c, problems
}

// sshArguments splits ssh's command line into its options, with those of -o in lower case, and its other words.
func sshArguments(words []string) (options map[string]string, rest []string) {
	options = map[string]string{}
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		if len(word) < 2 || word[0] != '-' {
			rest = append(rest, word)
			continue
		}
		at := strings.IndexAny(word, "BbcDEeFIiJLlmOopQRSWw")
		if at < 0 {
			continue
		}
		name, value := word[at:at+1], word[at+1:]
		if value == "" && len(words) > 1 {
			words, value = words[1:], words[1]
		}
		if gap := strings.IndexAny(value, "= "); name == "o" && gap > 0 {
			name, value = strings.ToLower(value[:gap]), strings.TrimLeft(value[gap:], "= ")
		}
		options[name] = cmp.Or(options[name], value)
	}
	return options, rest
}

func (c *Connection) readOptions(text string) error {
	words, err := shlex.Split(text, true)
	if err != nil {
		return problem.New("the arguments for ssh cannot be split into words", "close their quotes")
	}
	options, _ := sshArguments(words)
	if options["stricthostkeychecking"] != "" && options["stricthostkeychecking"] != "yes" {
		c.Notes = append(c.Notes, "StrictHostKeyChecking is ignored: Caravan always checks host keys")
	}
	if options["F"] != "" {
		c.Notes = append(c.Notes, "ssh's config files are not read")
	}
	jump, proxy := cmp.Or(options["J"], options["proxyjump"], "none"), map[string]string{}
	if command := cmp.Or(options["proxycommand"], "none"); command != "none" {
		words, _ := shlex.Split(command, true)
		if proxy, words = sshArguments(words); len(words) != 2 || path.Base(words[0]) != "ssh" || proxy["W"] == "" {
			return problem.New("Caravan runs no ProxyCommand, and reads only `ssh -W %h:%p HOST`", "use ProxyJump")
		}
		jump = words[1]
	}
	if jump == "none" {
		return nil
	}
	if strings.Contains(jump, ",") {
		return problem.New("there are several jump hosts", "use one")
	}
	login, err := host.ParseLogin(jump)
	port, _ := strconv.Atoi(proxy["p"])
	login.User, login.Port = cmp.Or(proxy["l"], login.User), cmp.Or(port, login.Port)
	c.Jump, c.JumpKeyFile = &login, proxy["i"]
	return err
}
