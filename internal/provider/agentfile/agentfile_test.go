package agentfile

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writeProgram writes the headers of a program with one segment.
func writeProgram(t *testing.T, path string, machine elf.Machine, segment elf.ProgType) {
	header := elf.Header64{Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{header, elf.Prog64{Type: uint32(segment)}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, data, 0o755))
}

func TestAHostGetsTheAgentOfItsArchitecture(t *testing.T) {
	dir := t.TempDir()
	inDir := func(name string) (string, error) { return exec.LookPath(filepath.Join(dir, name)) }
	writeProgram(t, filepath.Join(dir, "caravan-agent"), elf.EM_X86_64, elf.PT_INTERP)
	agent, err := Find(inDir, "amd64")
	require.NoError(t, err)
	assert.Contains(t, agent.Hint(), "CGO_ENABLED=0")
	_, err = Find(inDir, "arm64")
	require.ErrorContains(t, err, "put caravan-agent-linux-arm64 beside it")

	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		path := filepath.Join(dir, "caravan-agent-linux-"+architecture)
		writeProgram(t, path, machine, elf.PT_LOAD)
		agent, err = Find(inDir, architecture)
		require.NoError(t, err)
		assert.Equal(t, File{Path: path, Size: 120}, agent)
	}
}
