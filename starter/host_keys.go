package starter

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"caravan/internal/problem"
	"caravan/internal/provider/knownhosts"
	"caravan/internal/wire"
)

// keyRing reads the user's own files of keys. The worker gets their content, and never opens a path that a user names.
type keyRing struct {
	*app
	knownHosts knownhosts.Keys
	private    map[string]string
	problems   problem.List
}

func inHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

func (a *app) openKeyRing(files []string) (*keyRing, error) {
	if len(files) == 0 {
		usual := []string{inHome("~/.ssh/known_hosts"), "/etc/ssh/ssh_known_hosts"}
		files = slices.DeleteFunc(usual, func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}
	ring := &keyRing{app: a, private: map[string]string{}}
	for _, path := range files {
		if err := ring.readKnownHosts(path); err != nil {
			return nil, err
		}
	}
	return ring, nil
}

func (r *keyRing) readKnownHosts(path string) error {
	file, err := os.Open(inHome(path))
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	return r.knownHosts.Read(path, file)
}

// fingerprintOf takes a public key, and leaves anything else as it is.
func fingerprintOf(text string) string {
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
		return ssh.FingerprintSHA256(key)
	}
	return strings.TrimSpace(text)
}

// privateKey returns the key in a file, written anew so that nothing else in the file is sent.
func (r *keyRing) privateKey(ctx context.Context, path string) string {
	if _, read := r.private[path]; !read && ctx.Err() == nil {
		text, err := r.readPrivateKey(inHome(path))
		r.private[path] = text
		_ = r.problems.Absorb(err)
	}
	return r.private[path]
}

func (r *keyRing) readPrivateKey(path string) (string, error) {
	file, err := r.readFile(path)
	if err != nil {
		return "", err
	}
	text, err := file.Text()
	if err != nil {
		return "", err
	}
	key, err := ssh.ParseRawPrivateKey([]byte(text))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if !isTerminal(r.stdin) {
			return "", file.Problem(0, "the key has a passphrase", "run this in a terminal, or use --ssh-agent")
		}
		fmt.Fprint(r.stderr, wire.Printable("Passphrase of "+path+": "))
		passphrase, _ := term.ReadPassword(int(r.stdin.Fd()))
		r.note("")
		key, err = ssh.ParseRawPrivateKeyWithPassphrase([]byte(text), passphrase)
	}
	var block *pem.Block
	if err == nil {
		block, err = ssh.MarshalPrivateKey(key, "")
	}
	if err != nil {
		return "", file.Problem(0, "this is not a usable private key: "+err.Error(),
			"name a key that ssh-keygen made, and not its .pub file")
	}
	return string(pem.EncodeToMemory(block)), nil
}
