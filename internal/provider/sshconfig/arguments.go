package sshconfig

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/anmitsu/go-shlex"

	"caravan/internal/cluster/host"
	"caravan/internal/problem"
)

// None turns a jump host or a config file off, as it does for ssh.
const None = "none"

// optionsWithValue are the letters of the options of ssh(1) that take a value.
const optionsWithValue = "BbcDEeFIiJLlmOopQRSWw"

// Arguments splits ssh's command line into its options, with those of -o in lower case, and its other words.
func Arguments(words []string) (options map[string]string, rest []string) {
	options = map[string]string{}
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		if len(word) < 2 || word[0] != '-' {
			rest = append(rest, word)
			continue
		}
		at := strings.IndexAny(word, optionsWithValue)
		if at < 0 {
			continue
		}
		name, value := word[at:at+1], word[at+1:]
		if value == "" && len(words) > 1 {
			words = words[1:]
			value = words[0]
		}
		gap := strings.IndexAny(value, "= ")
		if name == "o" && gap > 0 {
			name = strings.ToLower(value[:gap])
			value = strings.TrimLeft(value[gap:], "= ")
		}
		options[name] = cmp.Or(options[name], value)
	}
	return options, rest
}

// Jump is a jump host, of which only the address is sure to be given.
type Jump struct {
	host.Login
	KeyFile string
}

// ParseJump reads the values of ProxyJump and ProxyCommand. It returns nil if they name no jump host.
func ParseJump(proxyJump, proxyCommand string) (*Jump, error) {
	destination := cmp.Or(proxyJump, None)
	var options map[string]string
	if cmp.Or(proxyCommand, None) != None {
		words, _ := shlex.Split(proxyCommand, true)
		options, words = Arguments(words)
		if len(words) != 2 || path.Base(words[0]) != "ssh" || options["W"] == "" {
			return nil, problem.New("Caravan runs no ProxyCommand, and reads only `ssh -W %h:%p HOST`", "use ProxyJump")
		}
		destination = words[1]
	}
	if destination == None {
		return nil, nil
	}
	if strings.Contains(destination, ",") {
		return nil, problem.New("there are several jump hosts", "use one")
	}
	login, err := host.ParseLogin(destination)
	port, _ := strconv.Atoi(options["p"])
	login.User = cmp.Or(options["l"], login.User)
	login.Port = cmp.Or(port, login.Port)
	return &Jump{Login: login, KeyFile: options["i"]}, err
}
