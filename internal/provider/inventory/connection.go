package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster/host"
	"caravan/internal/document"
	"caravan/internal/problem"
)

// Connection is what a host's variables say about it. What they do not say is empty.
type Connection struct {
	host.Spec
	KeyFile, JumpKeyFile string
	// ConfigFile is ssh's, if the inventory names one. Direct is set if it turns any jump host of that file off.
	ConfigFile string
	Direct     bool
	// Become is nil unless the inventory says whether to use sudo.
	Become *bool
	Notes  []string
}

// Defaults says what the command line gives for the values that an inventory cannot.
type Defaults struct{ HasUser, HasKey bool }

// OverSSH is false for a host that Ansible reaches in another way.
func (h Host) OverSSH() bool {
	kind, _ := h.Text("ansible_connection")
	kind = strings.TrimPrefix(kind, "ansible.builtin.")
	return slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, kind)
}

// connector gathers a host's Connection.
type connector struct {
	Connection
	host     Host
	problems problem.List
}

// Connection reads the host's variables. Only the named ones become labels, since any other may be a secret.
func (h Host) Connection(labelVars []string, defaults Defaults) (Connection, problem.List) {
	c := &connector{host: h}
	c.Name = h.Name
	c.NodeAddress = c.get("caravan_node_address")
	// OverSSH has used the value. This reports one that cannot be worked out.
	c.get("ansible_connection")
	c.readLogin(defaults)
	c.readBecome()
	passwords := []string{"ansible_password", "ansible_ssh_pass", "ansible_become_password", "ansible_become_pass"}
	for _, name := range passwords {
		if h.Vars[name].Text() != "" {
			c.Notes = append(c.Notes, "passwords in the inventory are not used")
		}
	}
	options := c.get("ansible_ssh_common_args") + " " + c.get("ansible_ssh_extra_args") + " " + c.get("ansible_ssh_args")
	c.problems.AddAt(host.Place(h.Name), c.readOptions(options))
	c.readLabels(labelVars)
	return c.Connection, c.problems
}

func (c *connector) reject(cause, fix string) { c.problems.Add(host.Place(c.Name), cause, fix) }

// get returns the first of some variables that has a value.
func (c *connector) get(names ...string) string { return c.getOr("", names...) }

// getOr is get, but lets an option of the command, if one is named, stand in for a value that cannot be worked out.
func (c *connector) getOr(option string, names ...string) string {
	for _, name := range names {
		value, err := c.host.Text(name)
		switch {
		case err != nil && option != "":
			c.Notes = append(c.Notes,
				fmt.Sprintf("%s stands in for %s, which cannot be worked out: %s", option, name, err))
			return ""
		case err != nil:
			c.reject(name+" cannot be worked out: "+err.Error(), "write its value out")
		case strings.Contains(value, " #") || strings.Contains(value, " ;"):
			c.reject(name+" ends in a comment, which Ansible takes as part of the value",
				"move the comment to a line of its own")
		case value != "":
			return value
		}
	}
	return ""
}

func (c *connector) readLogin(defaults Defaults) {
	var userOption, keyOption string
	if defaults.HasUser {
		userOption = "--user"
	}
	if defaults.HasKey {
		keyOption = "the command's key"
	}
	c.SSH.Address = cmp.Or(c.get("ansible_ssh_host", "ansible_host"), c.Name)
	c.SSH.User = c.getOr(userOption, "ansible_ssh_user", "ansible_user")
	c.KeyFile = c.getOr(keyOption, "ansible_ssh_private_key_file", "ansible_private_key_file")
	port := c.get("ansible_ssh_port", "ansible_port")
	c.SSH.Port, _ = strconv.Atoi(strings.TrimSuffix(port, ".0"))
	if port != "" && c.SSH.Port == 0 {
		c.reject("the port is "+problem.Quote(port), "give a number from 1 to 65535")
	}
}

func (c *connector) readBecome() {
	text := c.get("ansible_become")
	if text == "" {
		return
	}
	spellings := map[string]string{"1": "yes", "y": "yes", "t": "yes", "0": "no", "n": "no", "f": "no"}
	become, known := document.ParseBool(cmp.Or(spellings[strings.ToLower(text)], text))
	c.Become = &become
	if !known {
		c.reject("ansible_become is "+problem.Quote(text), "write true or false")
	}
	method := cmp.Or(c.get("ansible_become_method"), "sudo")
	if become && !strings.HasSuffix(method, "sudo") {
		c.reject("Caravan cannot become root with "+problem.Quote(method), "use sudo, or log in as root")
	}
}

func (c *connector) readLabels(labelVars []string) {
	c.Labels = map[string]string{}
	for _, name := range c.host.Groups {
		var unfit problem.List
		host.CheckLabelName(&unfit, "", host.GroupLabel+name)
		if len(unfit) > 0 {
			c.Notes = append(c.Notes,
				"group "+problem.Quote(name)+" gives no label, because a label cannot have such a name")
			continue
		}
		c.Labels[host.GroupLabel+name] = "true"
	}
	for _, name := range labelVars {
		if value := c.get(name); value != "" {
			c.Labels[name] = value
		}
	}
}
