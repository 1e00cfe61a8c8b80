package ssh

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
)

// agentFile is a build of caravan-agent on the worker's disk.
type agentFile struct {
	path    string
	size    int64
	dynamic bool
}

// agentFor prefers the static build that a release has for each architecture.
func (p *Provider) agentFor(architecture string) (agentFile, error) {
	named := "caravan-agent-linux-" + architecture
	for _, name := range []string{named, "caravan-agent"} {
		path, err := p.FindProgram(name)
		if err != nil {
			continue
		}
		info, statErr := os.Stat(path)
		program, err := elf.Open(path)
		if err != nil {
			continue
		}
		_ = program.Close()
		if statErr == nil && program.Machine == map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[architecture] {
			return agentFile{path: path, size: info.Size(), dynamic: slices.ContainsFunc(program.Progs, func(part *elf.Prog) bool { return part.Type == elf.PT_INTERP })}, nil
		}
	}
	return agentFile{}, fmt.Errorf("the worker has no agent for %s; put %s beside it, from a release or from `CGO_ENABLED=0 GOARCH=%[1]s go build ./cmd/caravan-agent`", architecture, named)
}

// hint says what may keep the agent from running on another machine.
func (a agentFile) hint() string {
	if !a.dynamic {
		return ""
	}
	return a.path + " needs the C library that it was built with, so build it again with CGO_ENABLED=0"
}
