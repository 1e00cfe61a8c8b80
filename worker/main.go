// Package worker is the control plane: it wires the store, the engine, the Temporal worker and the HTTP API together.
package worker

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"caravan/internal/build"
	"caravan/internal/durable"
	"caravan/internal/home"
	"caravan/reactor/formula"
)

// Embedder starts a Temporal server inside this process.
type Embedder func(home.Home, home.Ports) (stop func(), err error)

// Main runs the control plane until it is signalled, and returns the exit code.
func Main(args []string, embed Embedder) int {
	formula.ServeIfRenderer()
	flags := flag.NewFlagSet("caravan-worker", flag.ContinueOnError)
	port := flags.Int("port", home.Unspecified, "the first of four loopback ports; 0 picks free ones")
	version := flags.Bool("version", false, "print the version")
	if err := flags.Parse(args); err != nil || flags.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "`caravan up` starts this program.")
		return 2
	}
	if *version {
		fmt.Println(build.Version())
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *port, embed); err != nil {
		fmt.Fprintln(os.Stderr, "caravan-worker:", err)
		return 1
	}
	return 0
}

func run(ctx context.Context, port int, embed Embedder) error {
	h, err := home.Find()
	if err = errors.Join(err, h.Create()); err != nil {
		return err
	}
	// A worker that has just been killed holds the lock for a moment more.
	lockWait, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	lock, err := durable.Lock(lockWait, h.Path(home.LockFile))
	if err != nil {
		return fmt.Errorf("another worker is using %s: %w", h, err)
	}
	defer lock.Close()
	ports, err := h.ChoosePorts(port)
	if err != nil {
		return err
	}
	plane, err := assemble(ctx, h, ports)
	if err != nil {
		return err
	}
	defer plane.engine.Store.Close()
	stopTemporal, err := embed(h, ports)
	if err != nil {
		return err
	}
	defer within(3*time.Second, stopTemporal)
	return plane.serve(ctx)
}

// within bounds a shutdown step. Nothing is lost by cutting it short, as everything survives a crash.
func within(limit time.Duration, stop func()) {
	done := make(chan struct{})
	go func() {
		stop()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}
