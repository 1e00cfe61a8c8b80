// Package journal records, for one change, each step that an agent began and how to take it back.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

// Undo takes one step back. Its parts apply in the order of the fields.
type Undo struct {
	StopService string            `json:"stop_service,omitempty"`
	Restore     *Snapshot         `json:"restore,omitempty"`
	RemoveDisk  string            `json:"remove_disk,omitempty"`
	SwapBack    *SwapBack         `json:"swap_back,omitempty"`
	UseAccount  *protocol.Account `json:"use_account,omitempty"`
	Run         *protocol.Command `json:"run,omitempty"`
	Start       *protocol.Service `json:"start,omitempty"`
	AwaitReady  bool              `json:"await_ready,omitempty"`
	// Impossible marks a command that has no undo.
	Impossible bool `json:"impossible,omitempty"`
}

// SwapBack puts back the data that a swap has set aside.
type SwapBack struct {
	protocol.Swap
	// Filled lists the directories that had held data, so that a node which had lost its own still does not start afresh.
	Filled []string `json:"filled,omitempty"`
}

// Snapshot is what was at a path: a file, a link or nothing.
type Snapshot struct {
	Path    string `json:"path"`
	Absent  bool   `json:"absent,omitempty"`
	Link    string `json:"link,omitempty"`
	Content []byte `json:"content,omitempty"`
	Mode    uint32 `json:"mode,omitempty"`
}

// Entry is the state of one step. The file holds one a line, and the last for a step counts.
type Entry struct {
	Step    string           `json:"step"`
	Summary string           `json:"summary,omitempty"`
	Attempt int              `json:"attempt,omitempty"`
	Boot    string           `json:"boot,omitempty"`
	Undo    Undo             `json:"undo,omitzero"`
	Result  *protocol.Result `json:"result,omitempty"`
	Undone  bool             `json:"undone,omitempty"`
	// FailedUndo is set if the undo is a command that has failed, and that only a user may have run again.
	FailedUndo *FailedUndo `json:"failed_undo,omitempty"`
	// Fence is set on the line that ends the change's applying.
	Fence bool `json:"fence,omitempty"`
}

// FailedUndo is how one attempt at a rollback has ended for a step.
type FailedUndo struct {
	Attempt int             `json:"attempt"`
	Result  protocol.Result `json:"result"`
}

// Journal is one change's file. It is not safe for concurrent use.
type Journal struct {
	file    *os.File
	entries map[string]Entry
	fenced  bool
	dirty   bool
	damaged bool
	// lastBoot is that of the latest entry.
	lastBoot string
}

// FileName is the name of a change's journal.
func FileName(change string) string { return protocol.Digest([]byte(change))[:32] + ".jsonl" }

// Open reads a change's journal, or starts one. A last line that a crash cut short is dropped: its step never began.
func Open(dir, change string) (*Journal, error) {
	file, err := os.OpenFile(filepath.Join(dir, FileName(change)), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file, entries: map[string]Entry{}}
	if err := j.load(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("reading %s: %w", file.Name(), err)
	}
	return j, nil
}

func (j *Journal) load() error {
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return durable.Sync(filepath.Dir(j.file.Name()))
	}
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	for line := range bytes.Lines(whole) {
		var entry Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			j.damaged = true
			continue
		}
		j.remember(entry)
	}
	if len(whole) == len(data) {
		return nil
	}
	return j.file.Truncate(int64(len(whole)))
}

func (j *Journal) remember(entry Entry) {
	j.entries[entry.Step] = entry
	j.fenced = j.fenced || entry.Fence
	j.lastBoot = entry.Boot
}

// LastBoot returns the boot in which the latest step began, or "" if none has.
func (j *Journal) LastBoot() string { return j.lastBoot }

// Entry returns what is known of a step.
func (j *Journal) Entry(step string) (Entry, bool) {
	entry, ok := j.entries[step]
	return entry, ok
}

// Fenced reports whether the change has begun to be undone.
func (j *Journal) Fenced() bool { return j.fenced }

// Damaged reports whether a line could not be read. The entries that are known can still be undone.
func (j *Journal) Damaged() bool { return j.damaged }

// Append records an entry. It survives the agent at once, and the machine after the next Sync.
func (j *Journal) Append(entry Entry) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if _, err := j.file.Write(append(line, '\n')); err != nil {
		return err
	}
	j.remember(entry)
	j.dirty = true
	return nil
}

// Sync makes all entries durable.
func (j *Journal) Sync() error {
	if !j.dirty {
		return nil
	}
	j.dirty = false
	return j.file.Sync()
}

// AppendAndSync records an entry that must survive the machine before anything else is done.
func (j *Journal) AppendAndSync(entry Entry) error {
	if err := j.Append(entry); err != nil {
		return err
	}
	return j.Sync()
}

// Close syncs and closes the journal.
func (j *Journal) Close() error {
	syncErr := j.Sync()
	return errors.Join(syncErr, j.file.Close())
}
