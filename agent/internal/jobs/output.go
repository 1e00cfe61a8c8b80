package jobs

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
)

const maxPieceBytes = 512 << 10

// readOutput returns whole lines while more may come, so that a worker can find the secrets in them.
func readOutput(path string, offset int64, hasEnded bool) protocol.JobOutput {
	size := process.LogSize(path)
	output := protocol.JobOutput{Offset: max(offset, size-protocol.KeptJobOutputBytes)}
	if output.Offset >= size {
		return output
	}
	file, err := os.Open(path)
	if err != nil {
		return output
	}
	defer file.Close()
	data := make([]byte, min(size-output.Offset, maxPieceBytes))
	count, _ := file.ReadAt(data, output.Offset)
	output.Data = data[:count]
	output.More = output.Offset+int64(count) < size
	wholeLines := bytes.LastIndexAny(output.Data, "\r\n") + 1
	isLast := hasEnded && !output.More
	isOneLongLine := wholeLines == 0 && output.More
	if !isLast && !isOneLongLine {
		output.Data = output.Data[:wholeLines]
	}
	return output
}

// dropOldOutput frees the space of what nobody will read. The file keeps its length, so offsets stay true.
func dropOldOutput(path string) {
	old := process.LogSize(path) - protocol.KeptJobOutputBytes
	if old <= 0 {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, old)
}
