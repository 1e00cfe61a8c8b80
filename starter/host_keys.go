package starter

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/term"

	"caravan/internal/host"
	"caravan/internal/problem"
)

// keyRing reads the user's own files of keys. The worker gets their content, and never opens a path that a user names.
type keyRing struct {
	*app
	knownHosts ssh.HostKeyCallback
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
		files = slices.DeleteFunc([]string{inHome("~/.ssh/known_hosts"), "/etc/ssh/ssh_known_hosts"}, func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}
	known, err := knownhosts.New(files...)
	if err != nil {
		return nil, problem.New(err.Error(), "mend the file, or name another with --known-hosts")
	}
	return &keyRing{app: a, knownHosts: known, private: map[string]string{}}, nil
}

// hostKeys lists the fingerprints on file for a server. The library tells them only when it is shown a key that is none of them.
func (r *keyRing) hostKeys(login host.Login) (fingerprints []string) {
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	mismatch, _ := errors.AsType[*knownhosts.KeyError](r.knownHosts(login.Endpoint(), &net.TCPAddr{}, stranger))
	if mismatch == nil {
		return nil
	}
	for _, known := range mismatch.Want {
		if r.knownHosts(login.Endpoint(), &net.TCPAddr{}, known.Key) == nil {
			fingerprints = append(fingerprints, ssh.FingerprintSHA256(known.Key))
		}
	}
	if len(fingerprints) == 0 && len(mismatch.Want) > 0 {
		r.problems.Add("", "the host key of "+login.Endpoint()+" is marked as revoked in known_hosts", "give the server a new one")
	}
	return slices.Compact(slices.Sorted(slices.Values(fingerprints)))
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
		r.private[path], _ = text, r.problems.Absorb(err)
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
		fmt.Fprint(r.stderr, printable("Passphrase of "+path+": "))
		passphrase, _ := term.ReadPassword(int(r.stdin.Fd()))
		r.note("")
		key, err = ssh.ParseRawPrivateKeyWithPassphrase([]byte(text), passphrase)
	}
	var block *pem.Block
	if err == nil {
		block, err = ssh.MarshalPrivateKey(key, "")
	}
	if err != nil {
		return "", file.Problem(0, "this is not a usable private key: "+err.Error(), "name a key that ssh-keygen made, and not its .pub file")
	}
	return string(pem.EncodeToMemory(block)), nil
}
