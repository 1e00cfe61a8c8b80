package power_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/power"
)

func TestEachFamilyOfLinuxSaysInItsOwnWayThatItNeedsAReboot(t *testing.T) {
	for name, test := range map[string]struct {
		file, content  string
		needs, unknown bool
	}{
		"nothing":         {file: "run/other"},
		"Debian":          {file: "run/reboot-required", needs: true},
		"SUSE":            {file: "run/reboot-needed", needs: true},
		"Red Hat":         {file: "run/needs-restarting", content: "#!/bin/sh\nexit 1", needs: true},
		"Red Hat, no":     {file: "run/needs-restarting", content: "#!/bin/sh\nexit 0"},
		"Red Hat, broken": {file: "run/needs-restarting", content: "#!/bin/sh\nexit 2", unknown: true},
	} {
		root := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(root, "run"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, test.file), []byte(test.content), 0o700))
		t.Setenv("PATH", filepath.Join(root, "run"))
		needs, err := power.Machine{Root: root}.NeedsReboot(t.Context())
		assert.Equal(t, test.needs, needs, name)
		assert.Equal(t, test.unknown, err != nil, name)
	}
}

func TestASharedMachineIsNeverRebooted(t *testing.T) {
	t.Setenv("PATH", "")
	assert.ErrorContains(t, power.Machine{Root: t.TempDir()}.Reboot(t.Context()), "shares its machine")
}
