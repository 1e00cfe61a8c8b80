package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
)

// saharaDriver runs one command line after another in one process, since the client takes seconds to start.
// Its first answer lists the commands that the client has.
const saharaDriver = `import contextlib, importlib.metadata, io, json, shlex, sys
from openstackclient import shell
group = "openstack.data_processing.v" + sys.argv[1][0]
print(json.dumps({"commands": [entry.name for entry in importlib.metadata.entry_points(group=group)]}), flush=True)
requests, sys.stdin = sys.stdin, None
for line in requests:
    said, complained = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(complained):
        try:
            code = shell.OpenStackShell().run(["--os-data-processing-api-version", sys.argv[1], *shlex.split(line)])
        except SystemExit as leaving:
            code = leaving.code
    print(json.dumps({"code": code or 0, "said": said.getvalue(), "complained": complained.getvalue()}), flush=True)`

// saharaClient is Debian's.
type saharaClient struct {
	t       testing.TB
	dir     string
	lines   io.Writer
	answers *json.Decoder
	// untried has the commands that have not succeeded yet, in words.
	untried []string
}

type clientAnswer struct {
	Commands         []string
	Code             int
	Said, Complained string
}

func newSaharaClient(t testing.TB, version string, env ...string) *saharaClient {
	testkit.Program(t, "openstack")
	if exec.Command("/usr/bin/python3", "-c", "import saharaclient").Run() != nil {
		testkit.Missing(t, "python3-saharaclient")
	}
	cmd := exec.Command("/usr/bin/python3", "-W", "ignore", "-c", saharaDriver, version)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"HOME=" + cmd.Dir, "LANG=C.UTF-8"}, env...)
	lines, err := cmd.StdinPipe()
	require.NoError(t, err)
	answers, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	c := &saharaClient{t: t, dir: cmd.Dir, lines: lines, answers: json.NewDecoder(answers)}
	for _, command := range c.next().Commands {
		c.untried = append(c.untried, strings.ReplaceAll(strings.TrimPrefix(command, "dataprocessing_"), "_", " "))
	}
	return c
}

func (c *saharaClient) next() (answer clientAnswer) {
	require.NoError(c.t, c.answers.Decode(&answer))
	return answer
}

// openstack runs any of the client's commands.
func (c *saharaClient) openstack(line string) clientAnswer {
	_, err := fmt.Fprintln(c.lines, line)
	require.NoError(c.t, err)
	return c.next()
}

func (c *saharaClient) ok(line string) string {
	c.t.Helper()
	answer := c.openstack("dataprocessing " + line)
	require.Zero(c.t, answer.Code, "%s\n%s", line, answer.Complained)
	isKeypair := strings.HasPrefix(line, "cluster update keypair")
	c.untried = slices.DeleteFunc(c.untried, func(command string) bool {
		return strings.HasPrefix(line+" ", command+" ") && (!isKeypair || command != "cluster update")
	})
	return strings.TrimSpace(answer.Said)
}

// announcement is a sentence that some commands print before their result.
var announcement = regexp.MustCompile(`^.* has been started.*\n`)

// value returns one column of what a command prints.
func (c *saharaClient) value(line, column string) string {
	c.t.Helper()
	return announcement.ReplaceAllString(c.ok(line+" -f value -c '"+column+"'"), "")
}

func (c *saharaClient) refused(line, why string) {
	c.t.Helper()
	answer := c.openstack("dataprocessing " + line)
	assert.NotZero(c.t, answer.Code, line)
	assert.Contains(c.t, answer.Complained, why, line)
}

func (c *saharaClient) file(name, content string) string {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o600))
	return name
}

func (c *saharaClient) read(name string) string { return readFile(c.t, filepath.Join(c.dir, name)) }

// awaitJob returns the status in which a job ends.
func (c *saharaClient) awaitJob(id string) (status string) {
	testkit.Await(c.t, "the job ends", func() bool {
		status = c.value("job show "+id, "Status")
		return status != "PENDING" && status != "RUNNING"
	})
	return status
}
