package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// ask reads one line from the terminal.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.stderr, wire.Printable(question))
	lines := make(chan string, 1)
	go func() {
		line, err := a.answers.ReadString('\n')
		if errors.Is(err, io.EOF) {
			a.note("")
		}
		lines <- strings.TrimSpace(line)
	}()
	select {
	case line := <-lines:
		return line, nil
	case <-ctx.Done():
		a.note("")
		return "", ctx.Err()
	}
}

// confirm asks before something is removed. Without a terminal it refuses.
func (a *app) confirm(ctx context.Context, what string) error {
	if !isTerminal(a.stdin) {
		return problem.New("this would "+what, "pass --yes to go ahead")
	}
	answer, err := a.ask(ctx, "This will "+what+". Go ahead? [y/N] ")
	if err != nil {
		return err
	}
	if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return problem.New("nothing was changed", "")
	}
	return nil
}

func yesFlag(command *cobra.Command, yes *bool) {
	command.Flags().BoolVarP(yes, "yes", "y", false, "do not ask before removing nodes or data")
}
