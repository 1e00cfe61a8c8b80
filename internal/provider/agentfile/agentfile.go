// Package agentfile finds the agent that fits another machine.
package agentfile

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
)

// File is a build of caravan-agent on the worker's disk.
type File struct {
	Path    string
	Size    int64
	dynamic bool
}

// elfMachines maps Go's names of architectures to ELF's.
var elfMachines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// Find prefers the static build that a release has for each architecture.
func Find(findProgram func(name string) (string, error), architecture string) (File, error) {
	named := "caravan-agent-linux-" + architecture
	for _, name := range []string{named, "caravan-agent"} {
		path, err := findProgram(name)
		if err != nil {
			continue
		}
		if agent, fits := inspect(path, architecture); fits {
			return agent, nil
		}
	}
	return File{}, fmt.Errorf("the worker has no agent for %s; put %s beside it, from a release or from "+
		"`CGO_ENABLED=0 GOARCH=%[1]s go build ./cmd/caravan-agent`", architecture, named)
}

func inspect(path, architecture string) (agent File, fits bool) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, false
	}
	program, err := elf.Open(path)
	if err != nil {
		return File{}, false
	}
	defer program.Close()
	dynamic := slices.ContainsFunc(program.Progs, func(part *elf.Prog) bool { return part.Type == elf.PT_INTERP })
	return File{Path: path, Size: info.Size(), dynamic: dynamic}, program.Machine == elfMachines[architecture]
}

// Hint says what may keep the agent from running on another machine.
func (a File) Hint() string {
	if !a.dynamic {
		return ""
	}
	return a.Path + " needs the C library that it was built with, so build it again with CGO_ENABLED=0"
}
