package ssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster/host"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/provider/agentfile"
	"caravan/internal/provider/sshconn"
)

const (
	// callTimeout bounds all calls but those that carry a volume.
	callTimeout   = 10 * time.Minute
	maxReplyBytes = 1 << 20

	// removeOldCopies removes the directories that sendScript left when the host went down. A boot has cleared their marks.
	removeOldCopies = `for old in /var/lib/.caravan-??????; do test -e "/run/${old##*/}" || rm -rf "$old"; done; `
	// sendScript runs an agent that comes after the request, from a directory that it then removes; /tmp may be noexec.
	// The shell reads a line byte by byte, so cat gets all of the rest.
	sendScript = `set -e; IFS= read -r request; ` + removeOldCopies +
		`mark=$(mktemp /run/.caravan-XXXXXX); dir=/var/lib/${mark##*/}; ` +
		`trap "rm -rf $dir $mark" EXIT; trap "exit 1" HUP PIPE TERM; mkdir -m 700 "$dir"; ` +
		`cat >"$dir/agent"; test $(wc -c <"$dir/agent") -eq %d; chmod 700 "$dir/agent"; ` +
		`printf %%s "$request" | "$dir/agent" host`
	installedScript = `exec ` + protocol.HostProgram + ` host`
)

// call is one request to `caravan-agent host`.
type call struct {
	request protocol.HostRequest
	// installed uses the host's own agent rather than send one. Only such a call can have a payload.
	installed bool
	payload   io.Reader
	reply     func(io.Reader) error
}

// nodeCall is a call about the node that a host has.
func (p *Provider) nodeCall(h host.Host, verb string) call {
	return call{request: protocol.HostRequest{Verb: verb, Config: p.config(h)}}
}

func (p *Provider) dial(ctx context.Context, h host.Host) (*sshconn.Conn, error) {
	keys, err := p.Store.PrivateKeys(ctx, h)
	if err != nil {
		return nil, retryable(err)
	}
	return sshconn.Dialer{AgentSocket: p.AgentSocket}.Dial(ctx, h.Spec, keys)
}

// callHost logs in and makes one call.
// Its error names the host, and is never a problem.List: by now the input has been accepted.
func (p *Provider) callHost(ctx context.Context, h host.Host, c call) error {
	if c.payload == nil && c.reply == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	conn, err := p.dial(ctx, h)
	if err == nil {
		defer conn.Close()
		err = p.run(conn, h.Architecture, c)
	}
	if _, refusal := problem.From(err); refusal {
		err = errors.New(err.Error())
	}
	if err != nil {
		return &host.Error{Name: h.Name, Err: err}
	}
	return nil
}

func (p *Provider) run(conn *sshconn.Conn, architecture string, c call) error {
	if err := keepLoginEnvironment(conn, &c.request); err != nil {
		return err
	}
	script := installedScript
	hint := ""
	if !c.installed {
		agent, err := agentfile.Find(p.FindProgram, architecture)
		if err != nil {
			return err
		}
		file, err := os.Open(agent.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		script = fmt.Sprintf(sendScript, agent.Size)
		hint = agent.Hint()
		c.payload = file
	}
	var stdin io.Reader = strings.NewReader(string(document.ValueOf(c.request)) + "\n")
	if c.payload != nil {
		stdin = io.MultiReader(stdin, c.payload)
	}
	greeted := false
	err := conn.Run(script, true, stdin, func(stdout io.Reader) error {
		reply := bufio.NewReader(stdout)
		if _, greeted = lineWith(reply, protocol.HostGreeting); !greeted {
			return errors.New("it gave no answer")
		}
		if c.reply == nil {
			return nil
		}
		return c.reply(reply)
	})
	if err == nil || greeted || errors.Is(err, sshconn.ErrUnreachable) {
		return err
	}
	if advice := sudoAdvice(conn, err); advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	hint = cmp.Or(hint, "check that /run, /var/lib and /opt have space, and that the last two are not mounted noexec")
	return fmt.Errorf("the agent does not run there: %w; %s", err, hint)
}

// lineWith skips what a login's own scripts print, and returns what follows a mark on its line.
func lineWith(output *bufio.Reader, mark string) (rest string, found bool) {
	for read := 0; read < maxReplyBytes; {
		line, err := output.ReadSlice('\n')
		if _, rest, found := strings.Cut(string(line), mark); found {
			return rest, true
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
		read += len(line)
	}
	return "", false
}
