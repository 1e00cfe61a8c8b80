package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each benchmark times whole commands, from the start of the CLI to its exit.

func BenchmarkSyncOfAThousandTemplates(b *testing.B) {
	p, dir := startPlane(b), writeSets(b, b.TempDir(), 200, "x")
	projects := 0
	b.Run("new", func(b *testing.B) {
		for b.Loop() {
			projects++
			p.ok("template", "sync", "-d", dir, "--set", "flavor_id=2", "--for-project", fmt.Sprint("p", projects))
			b.StopTimer()
			p.ok("template", "delete", "--defaults", "--plugin-name", "etcd", "--yes", "--project", fmt.Sprint("p", projects))
			b.StartTimer()
		}
	})
	p.ok("template", "sync", "-d", dir, "--set", "flavor_id=2")
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			p.ok("template", "sync", "-d", dir, "--set", "flavor_id=2")
		}
	})
}

func BenchmarkFiveScriptsOnAHundredNodes(b *testing.B) {
	p := startPlane(b)
	p.apply(0, bareFile("b", 100, ""))
	var maps string
	var entries []string
	for i := range 5 {
		maps, entries = maps+scriptMap("pre", fmt.Sprint("s", i), "echo ${NODE_IP}"), append(entries, fmt.Sprintf(`{"scriptName": "s%d"}`, i))
	}
	p.apply(0, maps+configMap("pre", entries...))
	for b.Loop() {
		p.ok("hook", "run", "b", "pre")
	}
}

func BenchmarkUploadOfTwoGiB(b *testing.B) {
	p, dir := startPlane(b), b.TempDir()
	require.NoError(b, errors.Join(os.WriteFile(filepath.Join(dir, "data"), nil, 0o644), os.Truncate(filepath.Join(dir, "data"), 2<<30)))
	peakMiB := func() (peak float64) {
		_, rest, _ := strings.Cut(readFile(b, fmt.Sprintf("/proc/%d/status", p.status().PID)), "VmHWM:")
		_, _ = fmt.Sscan(rest, &peak)
		return peak / 1024
	}
	before := peakMiB()
	for b.Loop() {
		p.ok("image", "import", dir, "--name", "large")
		b.StopTimer()
		p.ok("image", "delete", "large", "--yes")
		b.StartTimer()
	}
	b.ReportMetric(peakMiB()-before, "extra-MiB")
}

func BenchmarkEtcd(b *testing.B) {
	p := startPlane(b)
	p.importEtcd()
	file := etcdFile("db", 3, "")
	p.apply(0, file)
	b.Run("unchanged apply", func(b *testing.B) {
		for b.Loop() {
			p.apply(0, file)
		}
	})
	b.Run("create", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			p.ok("cluster", "delete", "db", "--yes")
			b.StartTimer()
			p.apply(0, file)
		}
	})
	b.Run("up", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			p.ok("down")
			b.StartTimer()
			p.up()
		}
	})
}
