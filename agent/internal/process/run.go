package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

const (
	runDir       = "runs"
	outputBytes  = 16 << 10
	killGrace    = 2 * time.Second
	trimInterval = 100 * time.Millisecond
)

// NeverRan is the status that a command leaves if the agent died before it let the command begin.
const NeverRan = "never\n"

// NoExitCode is the ExitCode of a command that was not seen to exit.
const NoExitCode = -1

// ErrUnknownOutcome means that a command began and nobody saw how it ended.
var ErrUnknownOutcome = errors.New("it was interrupted, and whether it finished is unknown")

// Outcome is how one run of a command ended.
type Outcome struct {
	Output   string
	ExitCode int
	Err      error
}

// Run runs a command once per key: a later call, even by another agent, waits for that run or reads its outcome.
func (h Host) Run(ctx context.Context, key string, command protocol.Command) Outcome {
	statusPath := h.state(runDir, key+".status")
	outputPath := h.state(runDir, key+".out")
	process, recorded := h.adopt(key)
	status, _ := os.ReadFile(statusPath)
	hasBegun := process != nil || (recorded && string(status) != NeverRan)
	if !hasBegun {
		args, err := h.writeScript(command)
		if err != nil {
			return Outcome{ExitCode: NoExitCode, Err: err}
		}
		if len(status) > 0 {
			if err := durable.Remove(statusPath); err != nil {
				return Outcome{ExitCode: NoExitCode, Err: err}
			}
		}
		process, err = h.start(launch{
			record:     key,
			script:     commandScript,
			scriptArgs: []string{statusPath},
			args:       args,
			env:        command.Env,
			logPath:    outputPath,
			scope:      h.commandScope,
		})
		if err != nil {
			return Outcome{ExitCode: NoExitCode, Err: err}
		}
	}
	if process != nil {
		timeout := protocol.Duration(command.TimeoutSeconds, time.Minute)
		if err := watch(ctx, process, timeout, outputPath); err != nil {
			return Outcome{Output: tail(outputPath, outputBytes), ExitCode: NoExitCode, Err: err}
		}
		status, _ = os.ReadFile(statusPath)
	}
	return outcomeOf(string(status), tail(outputPath, outputBytes))
}

func outcomeOf(status, output string) Outcome {
	code, err := strconv.Atoi(strings.TrimSpace(status))
	switch {
	case err != nil:
		return Outcome{Output: output, ExitCode: NoExitCode, Err: ErrUnknownOutcome}
	case code != 0:
		return Outcome{Output: output, ExitCode: code, Err: fmt.Errorf("exit status %d", code)}
	}
	return Outcome{Output: output}
}

func watch(ctx context.Context, process *Process, limit time.Duration, outputPath string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was killed after its time-out of %s", limit))
	defer cancel()
	trimming := time.NewTicker(trimInterval)
	defer trimming.Stop()
	for {
		select {
		case <-process.Exited:
			return nil
		case <-trimming.C:
			_, _ = trim(outputPath)
		case <-ctx.Done():
			stopErr := process.StopGroup(killGrace)
			return errors.Join(context.Cause(ctx), stopErr)
		}
	}
}

// ForgetRuns ends any run whose key has the prefix, and deletes what the runs left.
func (h Host) ForgetRuns(prefix string) error {
	stop := func(record string) error { return h.stop(record, killGrace) }
	remove := func(name string) error { return durable.Remove(h.state(runDir, name)) }
	stopErr := forEachNamed(h.state(protocol.ProcessDir), prefix, stop)
	removeErr := forEachNamed(h.state(runDir), prefix, remove)
	return errors.Join(stopErr, removeErr)
}

// forEachNamed visits the entries of a directory whose names have a prefix, and goes on after a failure.
func forEachNamed(dir, prefix string, visit func(name string) error) error {
	entries, err := os.ReadDir(dir)
	failures := []error{err}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			failures = append(failures, visit(entry.Name()))
		}
	}
	return errors.Join(failures...)
}
