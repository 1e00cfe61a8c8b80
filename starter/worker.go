package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/problem"
	"caravan/internal/sys/wait"
)

const (
	workerStartTimeout = 2 * time.Minute
	// workerExitSeconds is how long a worker gets to exit, beyond the time that its settings give to work under way.
	workerExitSeconds = 10
	// failedStartLogBytes is how much of its log is searched for why a worker did not start.
	failedStartLogBytes = 8 << 10
)

func workerArgs(port int) ([]string, error) {
	worker, err := home.Sibling("caravan-worker")
	return []string{worker, "--port", strconv.Itoa(port)}, err
}

func becomeWorker(port int) error {
	args, err := workerArgs(port)
	if err != nil {
		return err
	}
	// Exec returns only if it fails.
	err = syscall.Exec(args[0], args, os.Environ())
	return fmt.Errorf("starting %s: %w", args[0], err)
}

func startWorker(ctx context.Context, h home.Home, port int) error {
	args, argsErr := workerArgs(port)
	homeErr := h.Create()
	if err := errors.Join(argsErr, homeErr); err != nil {
		return err
	}
	log, err := os.OpenFile(h.Path(home.LogFile), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("opening the worker's log: %w", err)
	}
	defer log.Close()
	logStart, _ := log.Seek(0, io.SeekEnd)

	worker := exec.Command(args[0], args[1:]...)
	worker.Dir = "/"
	worker.Env = workerEnvironment(h)
	worker.Stdout, worker.Stderr = log, log
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := worker.Start(); err != nil {
		return fmt.Errorf("starting the worker: %w", err)
	}
	if awaitUp(ctx, h, worker) {
		return nil
	}

	logEnd, _ := log.Seek(0, io.SeekEnd)
	from := max(logStart, logEnd-failedStartLogBytes)
	said, _ := io.ReadAll(io.NewSectionReader(log, from, failedStartLogBytes))
	return fmt.Errorf("the control plane did not start: %s", exitReason(said))
}

// workerEnvironment makes the paths absolute, since the worker does not run in this directory.
func workerEnvironment(h home.Home) []string {
	environment := append(os.Environ(), "CARAVAN_HOME="+string(h))
	if file := os.Getenv(config.FileVariable); file != "" {
		file, _ = filepath.Abs(file)
		environment = append(environment, config.FileVariable+"="+file)
	}
	return environment
}

// awaitUp reports whether the control plane has come up. It gives up early if the worker exits.
func awaitUp(ctx context.Context, h home.Home, worker *exec.Cmd) bool {
	alive, exited := context.WithCancel(ctx)
	defer exited()
	go func() {
		_ = worker.Wait()
		exited()
	}()
	isUp := func() bool {
		_, up := h.Running()
		return up
	}
	// The second look is for a worker that lost the home to another, started at the same time.
	return wait.Until(alive, workerStartTimeout, isUp) || isUp()
}

func stopWorker(h home.Home) error {
	running, up := h.Running()
	if !up {
		return nil
	}
	// Settings that have been spoilt since it started must not keep it from stopping.
	settings, _ := config.Load(h, os.Getenv)
	timeout := time.Duration(max(settings.ShutdownSeconds, 0)+workerExitSeconds) * time.Second
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		running.Process.Signal(signal)
		if running.Process.AwaitExit(timeout) {
			return nil
		}
	}
	return fmt.Errorf("the worker, process %d, does not stop", running.Process.PID)
}

// runWorkerJob has caravan-worker do a job on this machine's state, since the CLI links neither the store nor Temporal.
func runWorkerJob[Reply any](ctx context.Context, input io.Reader, args ...string) (reply Reply, err error) {
	if _, err := configuredHome(); err != nil {
		return reply, err
	}
	program, err := home.Sibling("caravan-worker")
	if err != nil {
		return reply, err
	}
	var said bytes.Buffer
	worker := exec.CommandContext(ctx, program, args...)
	worker.Stdin, worker.Stderr = input, &said
	worker.Cancel = func() error { return worker.Process.Signal(os.Interrupt) }
	output, err := worker.Output()
	switch {
	case err == nil:
		err = json.Unmarshal(output, &reply)
	case worker.ProcessState != nil && worker.ProcessState.ExitCode() == exitBadInput:
		err = problem.New(exitReason(said.Bytes()), "")
	case said.Len() > 0:
		err = errors.New(exitReason(said.Bytes()))
	}
	return reply, err
}

// exitReason picks the reason for a worker's exit out of its log.
func exitReason(log []byte) string {
	parts := strings.Split("\n"+string(log), "\ncaravan-worker: ")
	return strings.TrimSpace(parts[len(parts)-1])
}
