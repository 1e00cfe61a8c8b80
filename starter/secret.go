package starter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) secretCommand() *cobra.Command {
	set := a.command("set NAME", "Give a secret the value on standard input; files use it as {{caravan:secret:NAME}}",
		cobra.ExactArgs(1), a.setSecret)
	return group("secret", "Keep the project's own secrets, which are never shown again",
		a.completing("/secrets", set),
		a.command("list", "List the secrets and what uses them", cobra.NoArgs, a.listSecrets),
		a.deleteCommand("delete NAME", "Delete a secret that nothing uses", "/secrets", "Secret %s is deleted."),
	)
}

func (a *app) setSecret(ctx context.Context, args []string) error {
	name := args[0]
	if err := secret.CheckName(name); err != nil {
		return err
	}
	value, err := a.readSecret(ctx, name)
	if err != nil {
		return err
	}
	if err := secret.CheckValue(value); err != nil {
		return err
	}
	set, err := call[wire.SecretSet](ctx, a, http.MethodPut, client.Path("/secrets/%s", name), strings.NewReader(value))
	if err != nil {
		return err
	}
	a.warnOfPadding("value", value)
	return a.show(set, func() {
		if set.Changed {
			a.say("Secret %s is at generation %d.", name, set.Generation)
		} else {
			a.say("Secret %s already has this value, as generation %d.", name, set.Generation)
		}
		for _, use := range set.UsedBy {
			if use.Outdated {
				a.say("Cluster %s keeps generation %d until its file is applied again.", use.Name, use.Generation)
			}
		}
	})
}

func (a *app) readSecret(ctx context.Context, name string) (string, error) {
	if isTerminal(a.stdin) {
		value, err := a.askHidden(ctx, "Value of "+name+" (one line, not shown): ")
		if strings.HasPrefix(value, "-----BEGIN") {
			return "", problem.New("a terminal takes only one line", "run `caravan secret set "+name+" <FILE`")
		}
		return value, err
	}
	return readValue(a.stdin)
}

// readValue reads text as an editor or echo leaves it. A single line loses its line break, and blank lines after it.
func readValue(from io.Reader) (string, error) {
	// UTF-16 takes twice the room.
	const most = 2*secret.MaxValueBytes + 8
	content, err := io.ReadAll(io.LimitReader(from, most))
	if err != nil || len(content) == most {
		return "", cmp.Or(err, secret.CheckValue(string(content)))
	}
	text, err := document.File{Content: content}.Text()
	if err != nil {
		return "", problem.New("the value is not UTF-8 text", "save it as UTF-8, or encode it, for example with base64")
	}
	if line, rest, _ := strings.Cut(text, "\n"); strings.TrimSpace(rest) == "" {
		return line, nil
	}
	return text, nil
}

// isPadded reports white space around one line of text. Nobody sees it, and yet it may be meant.
func isPadded(value string) bool {
	trimmed := strings.TrimSpace(value)
	return trimmed != value && !strings.Contains(trimmed, "\n")
}

func (a *app) warnOfPadding(what, value string) {
	if isPadded(value) {
		a.note("Warning: the %s begins or ends with white space, which is kept. If that is a slip, give it again without.", what)
	}
}

// askHidden reads one line from the terminal, which does not show it.
func (a *app) askHidden(ctx context.Context, question string) (string, error) {
	terminal := int(a.stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	fmt.Fprint(a.stderr, question)
	defer a.note("")
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(line), err
	case <-ctx.Done():
		return "", cmp.Or(term.Restore(terminal, before), ctx.Err())
	}
}

func (a *app) listSecrets(ctx context.Context, _ []string) error {
	secrets, err := get[[]wire.Secret](ctx, a, "/secrets")
	if err != nil {
		return err
	}
	return showList(a, secrets, newTable("NAME", "GENERATION", "SET", "BY", "USED BY"), func(s wire.Secret) []any {
		var uses []string
		for _, use := range s.UsedBy {
			if use.Outdated {
				uses = append(uses, fmt.Sprintf("%s (still generation %d)", use, use.Generation))
			} else {
				uses = append(uses, use.String())
			}
		}
		return []any{s.Name, s.Generation, s.SetAt, s.SetBy, strings.Join(uses, ", ")}
	})
}
