package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"caravan/internal/host"
	"caravan/internal/problem"
)

// logIn pins the key that the server shows in login. Flag names the option by which a user vouches for one.
func (d Dialer) logIn(ctx context.Context, connect connector, login *host.Login, privateKey, flag string) (*ssh.Client, error) {
	method, done, err := d.authentication(ctx, *login, privateKey)
	if err != nil {
		return nil, err
	}
	defer done()
	var shown []string
	// A server shows one of its keys at a time, and a fingerprint does not say which type it is of.
	for _, algorithms := range hostKeyAlgorithms(login.HostKeyType) {
		var accepted ssh.PublicKey
		client, err := handshake(ctx, connect, login.Endpoint(), &ssh.ClientConfig{
			User: login.User, Auth: []ssh.AuthMethod{method}, HostKeyAlgorithms: algorithms,
			HostKeyCallback: pin(login.HostKeys, d.AcceptNew, &accepted, &shown),
		})
		negotiation, _ := errors.AsType[*ssh.AlgorithmNegotiationError](err)
		switch {
		case err == nil:
			login.HostKeys, login.HostKeyType = []string{ssh.FingerprintSHA256(accepted)}, accepted.Type()
			return client, nil
		case errors.Is(err, errUntrusted) && len(login.HostKeys) == 0:
			return nil, problem.New(fmt.Sprintf("%s shows the host key %s, which is not known", login.Endpoint(), shown[0]),
				"if that is right, pass it with --"+flag+" or add it to known_hosts; or trust new keys with --accept-new")
		case errors.Is(err, errUntrusted) || negotiation != nil && negotiation.What == "host key":
		case accepted != nil && (strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "authentication failures")):
			return nil, problem.New(login.String()+" refuses the credential", "check the user, and that the key is in its authorized_keys; `caravan host add` replaces a stored one")
		default:
			return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, login.Endpoint(), err)
		}
	}
	return nil, problem.New(
		fmt.Sprintf("the host key of %s has changed: it shows %s, not %s", login.Endpoint(), append(shown, "one of another type")[0], strings.Join(login.HostKeys, " or ")),
		"find out why; if it is right, give the new one to `caravan host set` or `caravan host add` with --"+flag)
}

var errUntrusted = errors.New("the host key is not trusted")

// pin accepts a known key, and holds the server to it when the connection later changes its session keys.
func pin(known []string, acceptNew bool, accepted *ssh.PublicKey, shown *[]string) ssh.HostKeyCallback {
	first := true
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		fingerprint := ssh.FingerprintSHA256(key)
		if first {
			if first, *shown = false, append(*shown, fingerprint); slices.Contains(known, fingerprint) || acceptNew && len(known) == 0 {
				*accepted, known = key, []string{fingerprint}
			}
		}
		if !slices.Contains(known, fingerprint) {
			return errUntrusted
		}
		return nil
	}
}

func hostKeyAlgorithms(keyType string) [][]string {
	rsa := []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	switch keyType {
	case "":
		return [][]string{{ssh.KeyAlgoED25519}, {ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521}, rsa}
	case ssh.KeyAlgoRSA:
		return [][]string{rsa}
	}
	return [][]string{{keyType}}
}

func (d Dialer) authentication(ctx context.Context, login host.Login, privateKey string) (_ ssh.AuthMethod, done func(), _ error) {
	if !login.SSHAgent {
		signer, err := ssh.ParsePrivateKey([]byte(privateKey))
		if err != nil {
			return nil, nil, problem.New("there is no usable private key for "+login.String(), "pass --key FILE, or --ssh-agent")
		}
		return ssh.PublicKeys(signer), func() {}, nil
	}
	socket, err := new(net.Dialer).DialContext(ctx, "unix", d.AgentSocket)
	if err != nil {
		return nil, nil, problem.New("the worker has no ssh-agent", "start the worker with SSH_AUTH_SOCK set, or add the host with --key FILE")
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return ssh.PublicKeysCallback(agent.NewClient(socket).Signers), func() { _ = socket.Close() }, nil
}
