package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// `make bench` runs each benchmark once. Each repeats its own work, and times whole commands, from start to exit.

// samples are the results of the runs of one piece of work.
type samples []float64

func (s *samples) time(work func()) {
	began := time.Now()
	work()
	*s = append(*s, time.Since(began).Seconds())
}

// against compares each run with the other's run of the same round, so that a slow spell of the machine hits both.
func (s samples) against(other samples, compare func(ours, theirs float64) float64) (results samples) {
	for i := range s {
		results = append(results, compare(s[i], other[i]))
	}
	return results
}

func ratio(a, b float64) float64  { return a / b }
func excess(a, b float64) float64 { return a - b }

func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

// report prints the median and the range.
func (s samples) report(b *testing.B, what, unit string) {
	b.Logf("%-44s %8.3f %-6s (%.3f to %.3f, %d runs)", what, s.median(), unit, slices.Min(s), slices.Max(s), len(s))
	b.ReportMetric(0, "ns/op")
}

// procField reads a number from a file such as /proc/PID/status.
func procField(pid int, file, name string) (value float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

func residentMB(pid int) float64 { return procField(pid, "status", "VmRSS") * 1024 / 1e6 }

func cpuSeconds(b *testing.B, pid int) float64 {
	const ownTime = 13
	require.FileExists(b, fmt.Sprintf("/proc/%d/stat", pid))
	return statSeconds(pid, ownTime)
}

// statSeconds adds up the user's and the system's time, which are next to each other in /proc/PID/stat.
func statSeconds(pid, field int) (seconds float64) {
	const ticksPerSecond = 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0
	}
	for _, text := range strings.Fields(string(stat))[field : field+2] {
		ticks, _ := strconv.ParseFloat(text, 64)
		seconds += ticks / ticksPerSecond
	}
	return seconds
}
