package jobs

import (
	"context"
	"crypto/rand"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
)

func newKeeper(t *testing.T) *Keeper {
	host := process.Host{Root: t.TempDir(), StateDir: t.TempDir()}
	require.NoError(t, host.Prepare())
	return successor(host)
}

// successor is a new agent on the same node.
func successor(host process.Host) *Keeper {
	return &Keeper{Host: host, Download: func(context.Context, string) io.ReadCloser { return io.NopCloser(strings.NewReader("content")) }}
}

func running(script string) protocol.JobRequest {
	command := protocol.Command{Args: []string{"sh", "-c", script}, TimeoutSeconds: 60}
	return protocol.JobRequest{ID: "job-" + strings.ToLower(rand.Text()), Start: &protocol.JobStart{Command: command}}
}

// until repeats a request, and returns the last status with all output.
func until(t *testing.T, k *Keeper, request protocol.JobRequest, done func(protocol.JobStatus, string) bool) (protocol.JobStatus, string) {
	var output strings.Builder
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		status, err := k.Serve(t.Context(), request)
		require.NoError(t, err)
		for stream, piece := range status.Output {
			request.Offsets[stream] = piece.Offset + int64(len(piece.Data))
			output.Write(piece.Data)
		}
		if done(status, output.String()) {
			return status, output.String()
		}
	}
	require.FailNow(t, "the job never got there", output.String())
	return protocol.JobStatus{}, ""
}

func ended(status protocol.JobStatus, _ string) bool { return status.Phase == protocol.JobEnded }
func spoke(_ protocol.JobStatus, output string) bool { return output != "" }

func TestAJobRunsOnceThroughNewAgentsAndAfterItIsForgotten(t *testing.T) {
	k := newKeeper(t)
	request := running(`echo once >>../count; cat input; echo; until [ -e ../go ]; do sleep 0.02; done; printf end >&2; exit 7`)
	request.Start.Files = []protocol.JobFile{{Name: "input", SHA256: protocol.Digest([]byte("content"))}}
	until(t, k, request, spoke)
	jobsDir := filepath.Join(k.Host.Root, "var/jobs")
	require.NoError(t, os.WriteFile(filepath.Join(jobsDir, "go"), nil, 0o600))

	status, output := until(t, successor(k.Host), request, ended)
	assert.Equal(t, 7, *status.ExitCode)
	assert.Equal(t, "content\nend", output)

	_, err := k.Serve(t.Context(), protocol.JobRequest{ID: request.ID, Forget: true})
	require.NoError(t, err)
	assert.NoDirExists(t, filepath.Join(jobsDir, request.ID))
	status, _ = until(t, successor(k.Host), request, ended)
	assert.Equal(t, 7, *status.ExitCode)
	count, err := os.ReadFile(filepath.Join(jobsDir, "count"))
	require.NoError(t, err)
	assert.Equal(t, "once\n", string(count))
}

func TestWhatAnEarlierAgentLeftDecidesWhetherAJobMayBegin(t *testing.T) {
	for boot, begins := range map[string]bool{proc.BootID(): true, "before a power cut": false} {
		k := newKeeper(t)
		request := running("echo ran")
		require.NoError(t, k.job(request.ID).save(record{Boot: boot}))
		status, output := until(t, k, request, ended)
		assert.Equal(t, begins, output != "", boot)
		assert.Equal(t, begins, status.ExitCode != nil, boot)
	}
}

func TestAStoppedJobGetsItsGraceAndNeverBeginsLater(t *testing.T) {
	k := newKeeper(t)
	request := running(`trap 'sleep 0.2; echo tidy; exit 3' TERM; echo up; while :; do sleep 0.02; done 2>/dev/null`)
	until(t, k, request, spoke)
	status, output := until(t, k, protocol.JobRequest{ID: request.ID, Stop: true}, ended)
	assert.True(t, status.Stopped)
	assert.Equal(t, "up\ntidy\n", output)

	late := running("echo ran")
	until(t, k, protocol.JobRequest{ID: late.ID, Stop: true}, ended)
	status, _ = until(t, k, late, ended)
	assert.False(t, status.HasBegun)
}

func TestANewAgentEndsAJobThatIsOutOfTime(t *testing.T) {
	k := newKeeper(t)
	request := running("echo up; sleep 600")
	until(t, k, request, spoke)
	successor(k.Host).Tend(time.Now().Add(2 * time.Minute))
	status, _ := until(t, k, request, ended)
	assert.True(t, status.TimedOut)
}

func TestADamagedFileKeepsAJobFromBeginning(t *testing.T) {
	request := running("echo ran")
	request.Start.Files = []protocol.JobFile{{Name: "input", SHA256: "other"}}
	status, output := until(t, newKeeper(t), request, ended)
	assert.Contains(t, status.Error, "damaged")
	assert.Empty(t, output)
}

func TestOnlyTheEndOfAFloodIsKept(t *testing.T) {
	k := newKeeper(t)
	request := running("yes 123456789 | head -n 3000000; echo last")
	_, err := k.Serve(t.Context(), request)
	require.NoError(t, err)
	until(t, k, protocol.JobRequest{ID: request.ID, Offsets: [2]int64{math.MaxInt32}}, ended)

	_, output := until(t, k, request, ended)

	assert.Len(t, output, protocol.KeptJobOutputBytes)
	assert.True(t, strings.HasSuffix(output, "123456789\nlast\n"))
}

func TestForgettingAJobEndsWhatItLeftRunning(t *testing.T) {
	k := newKeeper(t)
	request := running("setsid sleep 600 & until grep -q sleep /proc/$!/comm; do :; done")
	until(t, k, request, ended)
	require.Len(t, proc.Marked(idVariable)[request.ID], 1)
	_, err := k.Serve(t.Context(), protocol.JobRequest{ID: request.ID, Forget: true})
	require.NoError(t, err)
	assert.Eventually(t, func() bool { return len(proc.Marked(idVariable)[request.ID]) == 0 }, time.Minute, 10*time.Millisecond)
}
