package steps_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/agent/internal/journal"
	"caravan/agent/internal/process"
	"caravan/agent/internal/service"
	"caravan/agent/internal/steps"
	"caravan/agent/protocol"
	"caravan/internal/sys/archive"
	"caravan/internal/testkit"
)

func newHost(t *testing.T) process.Host {
	host := process.Host{Root: t.TempDir(), StateDir: t.TempDir(), ImageCache: t.TempDir()}
	require.NoError(t, host.Prepare())
	return host
}

// startAgent stands for a start of the agent: it shares only the disk with any earlier one.
func startAgent(t *testing.T, host process.Host) *steps.Executor {
	services, err := service.Open(host, func(protocol.ServiceChange) {})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, services.Stop("s")) })
	return &steps.Executor{Host: host, Services: services}
}

func shell(script string) protocol.Command {
	return protocol.Command{Args: []string{"sh", "-c", script}}
}

func change(actions ...protocol.Step) (apply protocol.ApplyRequest, undo protocol.UndoRequest) {
	for i, step := range actions {
		step.ID = fmt.Sprint(i)
		apply.Steps, undo.Steps = append(apply.Steps, step), append(undo.Steps, step.ID)
	}
	return apply, undo
}

func last(t require.TestingT) func([]protocol.Result, error) protocol.Result {
	return func(results []protocol.Result, err error) protocol.Result {
		require.NoError(t, err)
		require.NotEmpty(t, results)
		return results[len(results)-1]
	}
}

func content(host process.Host, path string) string {
	data, _ := os.ReadFile(filepath.Join(host.Root, path))
	return string(data)
}

func TestAnUndoThatFailedRunsAgainOnlyForALaterAttempt(t *testing.T) {
	host := newHost(t)
	apply, undo := change(protocol.Step{Run: &protocol.Action{Command: shell("true"), Undo: new(shell("echo ran >>count; exit 3"))}})
	require.Empty(t, last(t)(startAgent(t, host).Apply(apply)).Error)
	runsAfter := func(attempt int) int {
		undo.Attempt = attempt
		assert.Equal(t, "exit status 3", last(t)(startAgent(t, host).Undo(undo)).Error)
		return strings.Count(content(host, "count"), "ran")
	}
	assert.Equal(t, 1, runsAfter(4))
	assert.Equal(t, 1, runsAfter(4), "the worker has lost the answer")
	assert.Equal(t, 2, runsAfter(5), "the user has asked for a retry")
	assert.Equal(t, 3, runsAfter(0), "a worker of the first release names no attempt")
	assert.Equal(t, 4, runsAfter(0))
}

func TestACommandRunsOnceHoweverOftenItIsAskedFor(t *testing.T) {
	host := newHost(t)
	apply, _ := change(protocol.Step{Run: &protocol.Action{Command: shell("echo ran >>count; echo oops; exit 3")}})
	for range 2 {
		result := last(t)(startAgent(t, host).Apply(apply))
		assert.Equal(t, "exit status 3", result.Error)
		assert.Equal(t, "oops\n", result.Output)
	}
	assert.Equal(t, "ran\n", content(host, "count"))

	apply.Attempt++
	last(t)(startAgent(t, host).Apply(apply))
	assert.Equal(t, "ran\nran\n", content(host, "count"), "a retry runs a failed step again")
}

func TestAnUnknownOutcomeFailsUnlessTheCommandIsRepeatableOrDone(t *testing.T) {
	for want, action := range map[string]protocol.Action{
		"unknown": {Command: shell("echo ran >>count")},
		"":        {Command: shell("echo ran >>count"), Done: &protocol.Probe{Exec: []string{"true"}}},
		"ran":     {Command: protocol.Command{Args: []string{"sh", "-c", "echo ran >>count"}, Repeatable: true}},
	} {
		host := newHost(t)
		dir := filepath.Join(host.StateDir, "journal")
		require.NoError(t, os.Mkdir(dir, 0o700))
		history, err := journal.Open(dir, "")
		require.NoError(t, err)
		require.NoError(t, history.Append(journal.Entry{Step: "0", Boot: "an earlier boot"}))
		require.NoError(t, history.Close())
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		torn := content(process.Host{}, files[0]) + `{"step":"0","res`
		require.NoError(t, os.WriteFile(files[0], []byte(torn), 0o600))

		apply, _ := change(protocol.Step{Run: &action})
		result := last(t)(startAgent(t, host).Apply(apply))
		assert.Equal(t, want == "unknown", strings.Contains(result.Error, "unknown"), result.Error)
		assert.Equal(t, want == "ran", content(host, "count") == "ran\n")
	}
}

func TestUndoInterruptsAndThenRefusesTheChange(t *testing.T) {
	host := newHost(t)
	agent := startAgent(t, host)
	action := &protocol.Action{Command: shell("echo x >began; sleep 600"), Undo: new(shell("echo undone >>log"))}
	apply, undo := change(protocol.Step{Run: action})
	interrupted := make(chan struct{})
	go func() {
		_, _ = agent.Apply(apply)
		close(interrupted)
	}()
	testkit.Await(t, "the command runs", func() bool { return content(host, "began") != "" })
	assert.Empty(t, last(t)(agent.Undo(undo)).Error)
	<-interrupted
	assert.Empty(t, last(t)(startAgent(t, host).Undo(undo)).Error)
	assert.Equal(t, "undone\n", content(host, "log"))
	_, err := startAgent(t, host).Apply(apply)
	assert.ErrorIs(t, err, steps.ErrUndone)
}

func TestTimeoutsRetriesAndCaps(t *testing.T) {
	host := newHost(t)
	run := func(name string, command protocol.Command) protocol.Result {
		apply, _ := change(protocol.Step{Run: &protocol.Action{Command: command}})
		apply.Change = name
		return last(t)(startAgent(t, host).Apply(apply))
	}
	endless, flaky := shell("yes"), shell("echo >>tries; [ $(wc -l <tries) = 3 ]")
	endless.TimeoutSeconds, flaky.Retries = 0.3, 2
	result := run("endless", endless)
	assert.Contains(t, result.Error, "time-out")
	assert.LessOrEqual(t, len(result.Output), 16<<10)
	assert.Empty(t, run("flaky", flaky).Error)
}

func TestUndoingARestartBringsBackTheOldServiceOnTheOldFiles(t *testing.T) {
	host := newHost(t)
	agent := startAgent(t, host)
	version := func(name string) []protocol.Step {
		return []protocol.Step{
			{StopService: "s"},
			{WriteFile: &protocol.File{Path: "conf", Content: name}},
			{StartService: &protocol.Service{
				Name: "s", Args: []string{"sh", "-c", `echo "$0 $(cat conf)" >state; exec sleep 600`, name},
				Ready: &protocol.Probe{Exec: []string{"cat", "state"}, Expect: "^" + name},
			}},
			{Await: &protocol.Await{Service: "s"}},
		}
	}
	first, _ := change(version("old")...)
	second, undo := change(version("new")...)
	first.Change = "first"
	require.Empty(t, last(t)(agent.Apply(first)).Error)
	require.Empty(t, last(t)(agent.Apply(second)).Error)
	require.Equal(t, "new new\n", content(host, "state"))
	require.Empty(t, last(t)(agent.Undo(undo)).Error)
	assert.Equal(t, "old old\n", content(host, "state"))
}

func TestAnImageWithTheWrongDigestIsNotCached(t *testing.T) {
	agent, dir := startAgent(t, newHost(t)), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "f"), nil, 0o644))
	var packed bytes.Buffer
	require.NoError(t, archive.Pack(dir, &packed))
	agent.Download = func(context.Context, string) io.ReadCloser { return io.NopCloser(&packed) }
	digest := strings.Repeat("a", 64)
	apply, _ := change(protocol.Step{FetchImage: digest})
	assert.Contains(t, last(t)(agent.Apply(apply)).Error, "the download has the digest")
	assert.NoDirExists(t, filepath.Join(agent.Host.ImageCache, digest))
}

func tree(t require.TestingT, root string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			target, _ := os.Readlink(path)
			files[path] = fmt.Sprint(info.Mode(), target, content(process.Host{}, path))
		}
		return err
	}))
	return files
}

func TestUndoRestoresAnyFilesByteForByte(t *testing.T) {
	host, round := newHost(t), 0
	agent := startAgent(t, host)
	step := rapid.Custom(func(t *rapid.T) protocol.Step {
		path := rapid.SampledFrom([]string{"a", "b", "d/a", "a/x", "image", "../escape"}).Draw(t, "path")
		file := &protocol.File{
			Path:    path,
			Content: rapid.String().Draw(t, "content"),
			Mode:    rapid.SampledFrom([]uint32{0, 0o600, 0o755}).Draw(t, "mode"),
		}
		return rapid.SampledFrom([]protocol.Step{{WriteFile: file}, {RemoveFile: path}, {UseImage: "digest"}}).Draw(t, "step")
	})
	rapid.Check(t, func(t *rapid.T) {
		round++
		before := tree(t, host.Root)
		apply, undo := change(rapid.SliceOfN(step, 1, 4).Draw(t, "steps")...)
		apply.Change, undo.Change = fmt.Sprint(round), fmt.Sprint(round)
		last(t)(agent.Apply(apply))
		require.NoFileExists(t, filepath.Join(host.Root, "../escape"))
		if rapid.Bool().Draw(t, "undo") {
			_, err := agent.Undo(undo)
			require.NoError(t, err)
			require.Equal(t, before, tree(t, host.Root))
		}
	})
}
