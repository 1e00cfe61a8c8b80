package process

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"caravan/agent/protocol"
)

const (
	maxLogBytes  = 10 << 20
	keptLogBytes = 1 << 20
)

// LogPath is the file that a service writes to.
func (h Host) LogPath(service string) string {
	return filepath.Join(h.Account().LogDir(), service+".log")
}

// Logs maps the name of each log, the agent's too, to its file.
func (h Host) Logs() map[string]string {
	logs := map[string]string{"agent": h.state(protocol.LogFile)}
	dir := h.Account().LogDir()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".log"); ok && entry.Type().IsRegular() {
			logs[name] = filepath.Join(dir, entry.Name())
		}
	}
	return logs
}

// LogSize is 0 for a log that does not exist.
func LogSize(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

func tail(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // fails, and stays at the start, in a shorter file
	data, _ := io.ReadAll(io.LimitReader(file, size))
	return strings.ToValidUTF8(string(data), "\uFFFD")
}

// LastLines returns the end of a log.
func LastLines(path string, count int) string {
	lines := linesSince(path, 0)
	return strings.Join(lines[max(0, len(lines)-max(count, 0)):], "\n")
}

// Excerpt returns the first and the last lines that a log has gained since it had a size. Both ends matter:
// a program that refuses an argument says so first, and then prints its whole usage.
func Excerpt(path string, since int64) string {
	const first, last = 4, 10
	lines := linesSince(path, since)
	if skipped := len(lines) - first - last; skipped > 1 {
		gap := fmt.Sprintf("[%d more lines]", skipped)
		lines = slices.Concat(lines[:first], []string{gap}, lines[len(lines)-last:])
	}
	return strings.Join(lines, "\n")
}

// linesSince looks no further back than a size that the log once had, unless the log has been cut since.
func linesSince(path string, since int64) []string {
	fresh := LogSize(path) - since
	if fresh < 0 || fresh > keptLogBytes {
		fresh = keptLogBytes
	}
	return strings.Split(strings.TrimRight(tail(path, fresh), "\n"), "\n")
}
