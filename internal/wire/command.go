package wire

import (
	"strings"
	"unicode"

	"caravan/internal/problem"
)

const maxCommandBytes = 64 << 10

// ProgramOf names a command without its arguments, which may hold a password.
func ProgramOf(command []string) string {
	if len(command) == 0 {
		return ""
	}
	name, _, _ := strings.Cut(command[0], "=")
	return Abridge(name, 60)
}

// checkCommand is for a command that a change runs.
func checkCommand(problems *problem.List, path string, command []string) {
	text := strings.Join(command, " ")
	switch {
	case len(text) > maxCommandBytes:
		problems.Add(path, "it is longer than 64 KiB", "make it a script, and use `caravan hook run --roll`")
	case ProgramOf(command) == "" || strings.Contains(text, "\x00"):
		problems.Add(path, "it names no program, or holds a NUL", "give a program and its arguments")
	case strings.ContainsFunc(command[0], unicode.IsSpace):
		problems.Add(path, "its first word has spaces, and no shell reads it", "leave out the quotes, or put `sh -c` before them")
	case strings.Contains(text, "{{caravan:"):
		problems.Add(path, "it has a placeholder, whose secret would show in the host's list of processes",
			"give it to a script in its environment, and use `caravan hook run --roll`")
	}
}

func (r Request) checkExec() (problems problem.List) {
	if r.Kind != KindExec {
		return nil
	}
	checkCommand(&problems, FieldCommand, r.Command)
	if len(r.Nodes) > 1 {
		problems.Add(FieldNodes, "an exec runs on one node", "use `caravan cluster roll` for several")
	}
	return problems
}
