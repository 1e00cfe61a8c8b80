// Package worker is the control plane: it wires the store, the engine, the Temporal worker and the HTTP API together.
package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"caravan/internal/control/backup"
	"caravan/internal/control/build"
	"caravan/internal/control/config"
	"caravan/internal/control/damage"
	"caravan/internal/control/home"
	"caravan/internal/problem"
	"caravan/reactor/formula"
	"caravan/worker/internal/logs"
)

// Embedder starts a Temporal server inside this process.
type Embedder func(home.Home, home.Ports, config.Log) (stop func(), err error)

const usage = "usage: caravan-worker [--config FILE] [--port N] [[--passphrase-stdin] backup|restore FILE | check | migrate]"

// Main runs the control plane until it is signalled, or does one job for the CLI, and returns the exit code.
func Main(args []string, embed Embedder) int {
	formula.ServeIfRenderer()
	flags := flag.NewFlagSet("caravan-worker", flag.ContinueOnError)
	file := flags.String("config", "", "the config file; by default $CARAVAN_CONFIG, or else config.yaml in $CARAVAN_HOME")
	port := flags.Int("port", home.Unspecified, "the first of four loopback ports; 0 picks free ones")
	hasPassphrase := flags.Bool("passphrase-stdin", false, "read a backup's passphrase from standard input")
	version := flags.Bool("version", false, "print the version")
	if err := flags.Parse(args); err != nil {
		fmt.Fprintln(os.Stderr, usage)
		return 2
	}
	if *version {
		fmt.Println(build.Version())
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	in, err := findInstallation(*file)
	var passphrase string
	if err == nil && *hasPassphrase {
		passphrase, err = readPassphrase(os.Stdin)
	}
	if err == nil {
		slog.SetDefault(logs.New(in.settings.Log, slog.LevelDebug))
		err = in.do(ctx, flags.Args(), *port, passphrase, embed)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "caravan-worker:", err)
	if _, isBadInput := problem.From(err); isBadInput {
		return 2
	}
	return 1
}

func findInstallation(configFile string) (in installation, err error) {
	if in.home, err = home.Find(); err != nil {
		return in, err
	}
	in.ports, _ = in.home.LastPorts()
	in.settings, err = config.Load(in.home, func(name string) string {
		if name == config.FileVariable {
			return cmp.Or(configFile, os.Getenv(name))
		}
		return os.Getenv(name)
	})
	return in, errors.Join(err, in.home.Create())
}

func (in installation) do(ctx context.Context, args []string, port int, passphrase string, embed Embedder) (err error) {
	var result any
	switch {
	case len(args) == 0:
		return in.run(ctx, port, embed)
	case len(args) == 2 && args[0] == "backup":
		result, err = in.backUp(ctx, backup.File{Path: args[1], Passphrase: passphrase})
	case len(args) == 2 && args[0] == "restore":
		result, err = in.restore(ctx, backup.File{Path: args[1], Passphrase: passphrase})
	case len(args) == 1 && args[0] == "check":
		result, err = damage.InDatabases(ctx, in.home)
	case len(args) == 1 && args[0] == "migrate":
		result, err = in.migrate(ctx, embed)
	default:
		err = problem.New(usage, "")
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
