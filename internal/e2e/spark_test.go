package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func needSpark(t testing.TB) {
	testkit.Program(t, "java")
	testkit.Program(t, "spark-class", filepath.Join(os.Getenv("SPARK_HOME"), "bin", "spark-class"))
}

// Each task says where it runs and then waits to be let go. A task that ran twice would say so twice.
const heldJob = `
import os, sys, time
from pyspark import SparkContext
folder = sys.argv[1]
def task(number):
    with open(os.path.join(folder, "started"), "a") as started:
        started.write(os.environ["CARAVAN_NODE"] + "\n")
    while not os.path.exists(os.path.join(folder, "go")):
        time.sleep(0.1)
    return number
context = SparkContext()
print("total", context.parallelize([20, 22], 2).map(task).sum(), "partitions", context.getConf().get("spark.sql.shuffle.partitions"))
`

const (
	helloSource = `public class Hello { public static void main(String[] args) throws Exception {
		Object word = Class.forName("Word", true, Hello.class.getClassLoader()).newInstance();
		java.io.PrintStream out = new java.io.PrintStream(System.out, true, "UTF-8");
		out.print(word + " " + args[0] + " " + System.getProperty("spark.mood") + " " + System.getProperty("spark.master"));
		out.println(" " + System.getProperty("sun.java.command").contains("very"));
	} }`
	wordSource = `public class Word { public String toString() { return "hello"; } }`
)

// jarOf builds one class with the compiler that Spark brings along, so that the test needs no JDK.
func jarOf(t *testing.T, class, source string) string {
	sources, classes := t.TempDir(), t.TempDir()
	file := filepath.Join(sources, class+".java")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	jars := filepath.Join(os.Getenv("SPARK_HOME"), "jars", "*")
	said, err := exec.Command("java", "-cp", jars, "org.codehaus.commons.compiler.samples.CompilerDemo", "-d", classes, file).CombinedOutput()
	require.NoError(t, err, string(said))
	var jar bytes.Buffer
	writer := zip.NewWriter(&jar)
	require.NoError(t, errors.Join(writer.AddFS(os.DirFS(classes)), writer.Close()))
	path := filepath.Join(sources, class+".jar")
	require.NoError(t, os.WriteFile(path, jar.Bytes(), 0o600))
	return path
}

func TestSparkFromItsConfigFileThroughItsLife(t *testing.T) {
	needSpark(t)
	testkit.Program(t, "python3")
	p := newPlane(t) // Not in parallel: its five JVMs need the whole of a small machine.
	file := p.file("spark-defaults.conf", "\uFEFF# ours\r\nspark.master   spark://old:7078\r\nspark.sql.shuffle.partitions = 7\r\nspark.executor.memory\t512m\r\nspark.ui.enabled false\r\n")
	converted := p.ok("cluster", "convert", "--plugin", "spark", "--name", "s", file).stdout
	p.apply(0, converted)
	view := p.requireHealthy("s", 3)
	assert.Regexp(t, `^spark://127\.[\d.]+:7078$`, view.Endpoints["master"])

	folder, job := openDir(t), make(chan result, 1)
	go func() { job <- p.run("cluster", "exec", "s", "--", "spark-submit", p.file("job.py", heldJob), folder) }()
	started := func() []string {
		text, _ := os.ReadFile(filepath.Join(folder, "started"))
		return strings.Fields(string(text))
	}
	testkit.Await(t, "both workers run a task", func() bool { return len(started()) == 2 || len(job) > 0 })
	p.ok("cluster", "scale", "s", "worker=1", "--yes", "--detach")
	testkit.Await(t, "the worker is decommissioned", func() bool {
		return strings.Contains(p.ok("cluster", "logs", "s", "--node", "s-worker-002").stdout, "Decommission worker")
	})
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go"), nil, 0o600))
	done := <-job
	require.Contains(t, done.stdout, "total 42 partitions 7", done.text)
	assert.ElementsMatch(t, []string{"s-worker-001", "s-worker-002"}, started())
	p.ok("cluster", "wait", "s")
	p.requireHealthy("s", 2)

	greeted := p.ok("job", "submit", "s", jarOf(t, "Hello", helloSource), "--file", jarOf(t, "Word", wordSource),
		"--class", "Hello", "--set", `spark.mood=very\t $(göod)`, "--", "a b")
	assert.Equal(t, `hello a b very\t $(göod) `+view.Endpoints["master"]+" false\n", greeted.stdout)

	bad := strings.Replace(p.ok("cluster", "export", "s").stdout, "spark.unlisted:", "spark.unlisted:\n    spark.network.timeout: soon", 1)
	assert.Contains(t, p.apply(1, bad).text, "worker keeps exiting")
	assert.Equal(t, wire.StateRolledBack, p.lastChange("s").State)
	assert.Equal(t, 2, p.requireHealthy("s", 2).Revision)

	// A worker is ready only once the master has taken its secret.
	assert.Contains(t, p.ok("cluster", "rotate", "s", "passwords", "--yes").text, "all nodes restart at once")
	p.requireHealthy("s", 2)
}
