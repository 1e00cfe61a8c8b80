package steps_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
)

// fakePower never goes down.
type fakePower struct {
	refusal   error
	goingDown bool
	reboots   int
}

func (*fakePower) Obstacle() string                          { return "" }
func (*fakePower) NeedsReboot(context.Context) (bool, error) { return false, nil }
func (p *fakePower) IsGoingDown(context.Context) bool        { return p.goingDown }
func (p *fakePower) Reboot(context.Context) error {
	p.reboots++
	return p.refusal
}

// ageJournals makes all that an agent has journaled so far the work of an earlier boot.
func ageJournals(t *testing.T, host process.Host) {
	paths, err := filepath.Glob(filepath.Join(host.StateDir, "*", "*.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), proc.BootID(), "earlier")), 0o600))
	}
}

func TestARebootThatDoesNotComeIsAFailure(t *testing.T) {
	for cause, test := range map[string]struct {
		power   fakePower
		follow  bool
		reboots int
	}{
		"has not gone down":  {reboots: 1},
		"access denied":      {power: fakePower{refusal: errors.New("access denied")}, reboots: 1},
		"a shutdown pending": {power: fakePower{goingDown: true}, follow: true},
		"":                   {follow: true},
	} {
		agent := startAgent(t, newHost(t))
		agent.Power = &test.power
		request, _ := change(protocol.Step{Reboot: &protocol.Reboot{OnlyFollow: test.follow, TimeoutSeconds: 0.01}})
		result := last(t)(agent.Apply(request))
		assert.Contains(t, result.Error, cause)
		assert.Equal(t, cause == "", result.Error == "")
		assert.Equal(t, test.reboots, test.power.reboots, cause)
	}
}

func TestARebootThatTheCommandHasSetOffIsNotRepeated(t *testing.T) {
	host := newHost(t)
	command := protocol.Step{Run: &protocol.Action{Command: shell("echo ran >>log")}}
	request, _ := change(command)
	require.Empty(t, last(t)(startAgent(t, host).Apply(request)).Error)
	ageJournals(t, host)

	agent, power := startAgent(t, host), &fakePower{}
	agent.Power = power
	request, _ = change(command, protocol.Step{Reboot: &protocol.Reboot{TimeoutSeconds: 0.01}})
	assert.Empty(t, last(t)(agent.Apply(request)).Error)
	assert.Zero(t, power.reboots)
	log, err := os.ReadFile(filepath.Join(host.Root, "log"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", string(log))
}
