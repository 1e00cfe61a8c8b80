// Package sshconfig finds out how ssh would log in to a host. It asks `ssh -G`, so patterns, Match and Include mean what they mean to ssh.
package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"caravan/internal/cluster/host"
	"caravan/internal/problem"
)

// timeout allows for the commands of Match exec.
const timeout = 10 * time.Second

// noKey is given as a key, so that ssh does not list its default ones. Those are not sent to a control plane unasked.
const noKey = "/caravan/no-key"

// Settings are those of one host.
type Settings struct {
	host.Login
	// KeyFile is the first IdentityFile that exists.
	KeyFile                 string
	ProxyJump, ProxyCommand string
	HostKeyAlias            string
	// KnownHosts lists those of the user's files that exist.
	KnownHosts []string
}

// plainWord keeps what a shell would read out of the commands of Match exec, where ssh puts the host and the user.
var plainWord = regexp.MustCompile(`^[\w.:@][\w.:@-]*$`)

// Resolve completes a login from a config file. What the login has wins, but for its address, which may be an alias.
func Resolve(ctx context.Context, file string, login host.Login) (Settings, error) {
	if !plainWord.MatchString(login.Address) || login.User != "" && !plainWord.MatchString(login.User) {
		return Settings{Login: login}, nil
	}
	args := []string{"-G", "-T", "-F", file, "-o", "IdentityFile=" + noKey}
	if login.User != "" {
		args = append(args, "-l", login.User)
	}
	if login.Port > 0 {
		args = append(args, "-p", strconv.Itoa(login.Port))
	}
	output, err := runSSH(ctx, append(args, "--", login.Address))
	if err != nil {
		return Settings{Login: login}, err
	}
	values := map[string][]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		values[name] = append(values[name], value)
	}
	return settingsOf(login, values), nil
}

func runSSH(ctx context.Context, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	const passOver = "or pass --ssh-config none"
	switch {
	case ctx.Err() != nil:
		return "", problem.New(fmt.Sprintf("ssh has not read its config after %s", timeout), "see to its Match exec, "+passOver)
	case failed:
		said, _, _ := bytes.Cut(bytes.TrimSpace(exit.Stderr), []byte("\n"))
		cause := "ssh refuses its config: " + string(bytes.TrimSpace(said))
		if bytes.Contains(said, []byte(`\357\273\277`)) {
			return "", problem.New(cause, "save it without a byte order mark, "+passOver)
		}
		return "", problem.New(cause, "mend it, "+passOver)
	case err != nil:
		return "", problem.New("ssh cannot be run to read its config: "+err.Error(), "install OpenSSH's client, "+passOver)
	}
	return string(output), nil
}

func settingsOf(given host.Login, values map[string][]string) Settings {
	first := func(name string) string { return cmp.Or(values[name]...) }
	s := Settings{Login: given, ProxyJump: first("proxyjump"), ProxyCommand: first("proxycommand"), HostKeyAlias: first("hostkeyalias")}
	// ssh writes a name in lower case, which is no reason to change it.
	if name := first("hostname"); name != "" && !strings.EqualFold(name, given.Address) {
		s.Address = name
	}
	s.User = first("user")
	s.Port, _ = strconv.Atoi(first("port"))

	tokens := strings.NewReplacer("%%", "%", "%d", os.Getenv("HOME"), "%u", os.Getenv("USER"),
		"%h", s.Address, "%n", given.Address, "%p", first("port"), "%r", s.User, "%k", cmp.Or(s.HostKeyAlias, given.Address))
	s.ProxyJump = tokens.Replace(s.ProxyJump)
	for _, path := range values["identityfile"] {
		// With an agent, the file that is named may be the public half.
		if path = strings.TrimSuffix(expand(path, tokens), ".pub"); s.KeyFile == "" && isFile(path) {
			s.KeyFile = path
		}
	}
	s.KnownHosts = slices.DeleteFunc(strings.Fields(first("userknownhostsfile")), func(path string) bool { return !isFile(path) })
	return s
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func expand(path string, tokens *strings.Replacer) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		path = "%d/" + rest
	}
	return variable.ReplaceAllStringFunc(tokens.Replace(path), os.ExpandEnv)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
