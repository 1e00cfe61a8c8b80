package process

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"caravan/agent/protocol"
)

const (
	maxLogBytes  = 10 << 20
	keptLogBytes = 1 << 20
)

func (h Host) logDir() string { return filepath.Join(h.Root, "var", "log") }

// LogPath is the file that a service writes to.
func (h Host) LogPath(service string) string { return filepath.Join(h.logDir(), service+".log") }

// Logs maps the name of each log, the agent's too, to its file.
func (h Host) Logs() map[string]string {
	logs := map[string]string{"agent": h.state(protocol.LogFile)}
	entries, _ := os.ReadDir(h.logDir())
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".log"); ok && entry.Type().IsRegular() {
			logs[name] = h.LogPath(name)
		}
	}
	return logs
}

// TrimLogs cuts each log that has outgrown its cap down to its end.
func (h Host) TrimLogs() {
	for _, path := range h.Logs() {
		trim(path)
	}
}

// trim works in place, because the writer holds the file open for appending and may outlive the agent.
func trim(path string) {
	if LogSize(path) <= maxLogBytes {
		return
	}
	end := tail(path, keptLogBytes)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_TRUNC, 0); err == nil {
		_, _ = file.WriteString(end)
		_ = file.Close()
	}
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
// It looks no further back than a size that the log once had, unless the log has been cut since.
func LastLines(path string, count int, since int64) string {
	fresh := LogSize(path) - since
	if fresh < 0 || fresh > keptLogBytes {
		fresh = keptLogBytes
	}
	text := strings.TrimRight(tail(path, fresh), "\n")
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-max(count, 0)):], "\n")
}
