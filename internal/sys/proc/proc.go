// Package proc identifies and ends processes. A PID alone is not enough: the kernel reuses it.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"caravan/internal/sys/wait"
)

// ID names one process for all time.
type ID struct {
	PID     int    `json:"pid"`
	Started uint64 `json:"started"`
	Boot    string `json:"boot"`
}

// BootID changes whenever the machine restarts.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// Identify returns the ID of the process that now has a PID.
func Identify(pid int) (ID, error) {
	started, _, err := readStat(pid)
	return ID{PID: pid, Started: started, Boot: BootID()}, err
}

// statFields counts from the end of the command name, which may hold spaces and brackets. See proc_pid_stat(5).
func statFields(pid int) ([]string, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])), err
}

func readStat(pid int) (started uint64, exited bool, err error) {
	fields, err := statFields(pid)
	if err != nil {
		return 0, false, err
	}
	const state, threads, startTime = 0, 17, 19
	if len(fields) <= startTime {
		return 0, false, fmt.Errorf("cannot read the status of process %d", pid)
	}
	started, err = strconv.ParseUint(fields[startTime], 10, 64)
	// A zombie's files and ports stay open until its last thread has gone.
	exited = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	return started, exited, err
}

// Alive reports whether the process still runs.
func (id ID) Alive() bool {
	started, exited, err := readStat(id.PID)
	return err == nil && !exited && started == id.Started && id.Boot == BootID()
}

// Signal signals the process if it still runs.
func (id ID) Signal(signal syscall.Signal) {
	if id.Alive() {
		_ = syscall.Kill(id.PID, signal)
	}
}

// SignalGroup signals the group that the process leads, if it still runs.
func (id ID) SignalGroup(signal syscall.Signal) {
	if id.Alive() {
		_ = syscall.Kill(-id.PID, signal)
	}
}

// KillOrphans kills what is left of the group of a leader that was alive a moment ago.
// The kernel does not reuse a PID while a group of that number has members.
func (id ID) KillOrphans() {
	started, _, err := readStat(id.PID)
	reused := err == nil && started != id.Started
	if id.PID > 1 && !reused {
		_ = syscall.Kill(-id.PID, syscall.SIGKILL)
	}
}

// AwaitExit reports whether the process ended within the limit.
func (id ID) AwaitExit(limit time.Duration) bool {
	return wait.Until(context.Background(), limit, func() bool { return !id.Alive() })
}

// StopGroup sends the group SIGTERM, and SIGKILL once the leader has gone or its grace has run out.
func (id ID) StopGroup(grace time.Duration) error {
	if !id.Alive() {
		return nil
	}
	id.SignalGroup(syscall.SIGTERM)
	id.SignalGroup(syscall.SIGCONT)
	id.AwaitExit(grace)
	id.KillOrphans()
	if !id.AwaitExit(10 * time.Second) {
		return fmt.Errorf("process %d survives SIGKILL", id.PID)
	}
	return nil
}

// Others lists the PIDs of all processes but this one.
func Others() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Marked finds the processes that were started with a variable, by its value. It sees daemons that left their group.
func Marked(variable string) map[string][]ID {
	found := map[string][]ID{}
	for _, pid := range Others() {
		id, err := Identify(pid)
		if err != nil {
			continue
		}
		for assignment := range bytes.SplitSeq(readEnvironment(pid), []byte{0}) {
			if value, ok := bytes.CutPrefix(assignment, []byte(variable+"=")); ok {
				found[string(value)] = append(found[string(value)], id)
			}
		}
	}
	return found
}

// readEnvironment waits for a process that is starting another program, as the kernel shows a part of it or nothing meanwhile.
func readEnvironment(pid int) (environment []byte) {
	wait.Until(context.Background(), 5*time.Second, func() bool {
		var err error
		environment, err = os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		return err != nil || isWholeEnvironment(pid, len(environment))
	})
	return environment
}

func isWholeEnvironment(pid, size int) bool {
	const memory, codeEnd, environmentStart, environmentEnd = 20, 24, 47, 48
	fields, err := statFields(pid)
	if err != nil || len(fields) <= environmentEnd || fields[memory] == "0" {
		return true
	}
	// The kernel sets the end of the code once the new program has its environment.
	if fields[codeEnd] == "0" {
		return false
	}
	start, _ := strconv.ParseUint(fields[environmentStart], 10, 64)
	end, _ := strconv.ParseUint(fields[environmentEnd], 10, 64)
	return uint64(size) >= end-start
}
