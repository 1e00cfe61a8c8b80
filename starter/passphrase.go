package starter

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

func passphraseFlag(command *cobra.Command, file *string, usage string) {
	command.Flags().StringVar(file, "passphrase-file", "", usage+"; - is standard input")
}

// readPassphrase takes it from a file, or without one from the terminal.
func (a *app) readPassphrase(ctx context.Context, file string) (passphrase string, err error) {
	switch {
	case (file == "" || file == "-") && isTerminal(a.stdin):
		passphrase, err = a.askHidden(ctx, "Passphrase: ")
	case file == "":
		return "", problem.New("there is no terminal to ask for the backup's passphrase", "give it with --passphrase-file")
	case file == "-":
		passphrase, err = readValue(a.stdin)
	default:
		passphrase, err = readValueFile(file)
	}
	if _, isBad := problem.From(err); isBad || err == nil && !isUsablePassphrase(passphrase) {
		err = problem.List{{File: file, Cause: "the passphrase must be one line of text, of 1 to 1,024 bytes"}}
	}
	if failure, ofFile := errors.AsType[*os.PathError](err); ofFile {
		err = problem.List{{File: file, Cause: failure.Err.Error(), Fix: "name a file that holds the passphrase"}}
	}
	return passphrase, err
}

func isUsablePassphrase(text string) bool {
	return text != "" && len(text) <= wire.MaxPassphraseBytes && !strings.Contains(text, "\n")
}

func readValueFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readValue(file)
}

// choosePassphrase has a typed one repeated, since a slip would make the backup useless.
func (a *app) choosePassphrase(ctx context.Context, file string) (string, error) {
	passphrase, err := a.readPassphrase(ctx, file)
	if isTyped := (file == "" || file == "-") && isTerminal(a.stdin); err != nil || !isTyped {
		return passphrase, err
	}
	again, err := a.askHidden(ctx, "The same again: ")
	if err == nil && again != passphrase {
		err = problem.New("the two passphrases differ", "try again")
	}
	return passphrase, err
}

// isEncrypted is false for a file that cannot be read, of which the restore itself says more.
func isEncrypted(backup string) bool {
	// A pipe can be read only once.
	if info, err := os.Stat(backup); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(backup)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(wire.EncryptedBackupStart))))
	return string(start) == wire.EncryptedBackupStart
}

// runBackupJob hands the worker a passphrase, if there is one, on its standard input.
func runBackupJob[Reply any](ctx context.Context, job, file, passphrase string) (Reply, error) {
	if passphrase == "" {
		return runWorkerJob[Reply](ctx, nil, job, file)
	}
	return runWorkerJob[Reply](ctx, strings.NewReader(passphrase), "--passphrase-stdin", job, file)
}
