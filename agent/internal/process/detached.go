package process

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"caravan/agent/internal/scopes"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
)

// Process is a running process group, started by this agent or by an earlier one.
type Process struct {
	proc.ID
	// Exited yields one description of how the process ended.
	Exited <-chan string
}

// Each script waits on descriptor 3 until its process is on record and in its scope, so that nothing ever runs outside either.
const (
	serviceScript = `read -r _ <&3 || exit 1; exec "$@" 3<&-`
	commandScript = `status=$1; shift; if read -r _ <&3; then exec 3<&-; "$@"; echo $? >"$status"; else echo never >"$status"; fi`
)

// StartService starts a long-running process that appends to the log of its name.
func (h Host) StartService(service Service) (*Process, error) {
	if service.Env.IsUnprivileged() && h.Account().Current().Name != service.Env.Account {
		return nil, fmt.Errorf("the node lacks the account %s; `caravan cluster restart` makes it again", service.Env.Account)
	}
	// The logs may have gone with the node's data.
	if err := h.Account().MakeLogDir(); err != nil {
		return nil, err
	}
	return h.start(launch{
		record:  serviceRecord(service.Name),
		script:  serviceScript,
		args:    slices.Concat(service.Args, service.OnceArgs),
		env:     service.Env,
		logPath: h.LogPath(service.Name),
		scope:   func(leader int) scopes.Scope { return h.serviceScope(service, leader) },
	})
}

// AdoptService finds a service's process again, or returns nil.
func (h Host) AdoptService(name string) *Process {
	process, _ := h.adopt(serviceRecord(name))
	return process
}

// ServiceRuns reports whether a service has a process.
func (h Host) ServiceRuns(name string) bool {
	_, runs := h.serviceLeader(name)
	return runs
}

func (h Host) serviceLeader(name string) (leader proc.ID, runs bool) {
	leader, err := durable.ReadJSON[proc.ID](h.state(protocol.ProcessDir, serviceRecord(name)))
	return leader, err == nil && leader.Alive()
}

// StopService ends a service's process group and forgets it.
func (h Host) StopService(name string, grace time.Duration) error {
	return h.stop(serviceRecord(name), grace)
}

func serviceRecord(name string) string { return "service-" + name }

// launch is a process group to start.
type launch struct {
	record, script string
	// scriptArgs are the script's own, and args those of the program that it runs.
	scriptArgs, args []string
	env              protocol.Environment
	logPath          string
	// errorPath, if it is set, takes the standard error instead.
	errorPath string
	scope     func(leader int) scopes.Scope
}

func (h Host) start(l launch) (*Process, error) {
	output, err := openToAppend(l.logPath)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	errorOutput, err := openToAppend(cmp.Or(l.errorPath, l.logPath))
	if err != nil {
		return nil, err
	}
	defer errorOutput.Close()
	gate, opener, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer opener.Close()
	cmd := h.shell(context.Background(), l.script, l.scriptArgs, l.env)
	cmd.Stdout, cmd.Stderr = output, errorOutput
	cmd.ExtraFiles = []*os.File{gate}
	h.addProgram(cmd, l.args, l.env)
	startErr := cmd.Start()
	if err := errors.Join(startErr, gate.Close()); err != nil {
		return nil, err
	}
	id, err := proc.Identify(cmd.Process.Pid)
	exited := make(chan string, 1)
	go func() {
		_ = cmd.Wait()
		exited <- cmd.ProcessState.String()
	}()
	if err != nil {
		return nil, err
	}
	if err := h.Record(l.record, id); err != nil {
		return nil, err
	}
	if err := h.enclose(l.scope(id.PID)); err != nil {
		return nil, err
	}
	if _, err := opener.WriteString("\n"); err != nil {
		return nil, err
	}
	return &Process{ID: id, Exited: exited}, nil
}

func openToAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// Record notes a process for later agents and for the provider. It is not synced: no process survives a reboot.
func (h Host) Record(name string, id proc.ID) error {
	data, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return os.WriteFile(h.state(protocol.ProcessDir, name), data, 0o600)
}

func (h Host) adopt(record string) (process *Process, recorded bool) {
	id, err := durable.ReadJSON[proc.ID](h.state(protocol.ProcessDir, record))
	if err != nil {
		return nil, false
	}
	if !id.Alive() {
		return nil, true
	}
	exited := make(chan string, 1)
	go func() {
		id.AwaitExit(math.MaxInt64)
		exited <- "exit status unknown"
	}()
	return &Process{ID: id, Exited: exited}, true
}

func (h Host) stop(record string, grace time.Duration) error {
	path := h.state(protocol.ProcessDir, record)
	if id, err := durable.ReadJSON[proc.ID](path); err == nil {
		if err := id.StopGroup(grace); err != nil {
			return err
		}
	}
	return durable.Remove(path)
}
