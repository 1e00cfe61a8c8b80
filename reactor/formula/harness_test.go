package formula

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/document"
)

func TestMain(m *testing.M) {
	ServeIfRenderer()
	m.Run()
}

// treeOf takes main.sls, and then pairs of a path and a content.
func treeOf(main string, more ...string) Tree {
	files := map[string]document.File{}
	pairs := append([]string{"top.sls", "base: {'*': [main]}", "main.sls", main}, more...)
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = document.File{Name: pairs[i], Content: []byte(pairs[i+1])}
	}
	return Tree{"base": files}
}

func compileHere(tree Tree) (Program, error) {
	program, problems := compile(tree, Config{}.WithDefaults(), func(string) {})
	return program, problems.Err()
}

func mustCompile(t *testing.T, main string, more ...string) Program {
	program, err := compileHere(treeOf(main, more...))
	require.NoError(t, err)
	return program
}

// outline gives each state's name, followed by its requisites.
func outline(program Program) string {
	var states []string
	for _, state := range program.States {
		text := state.Name
		for _, requisite := range state.Requisites {
			for _, target := range requisite.Targets {
				text += fmt.Sprintf(" %s:%s", requisite.Kind, program.States[target].Name)
			}
		}
		states = append(states, text)
	}
	return strings.Join(states, ", ")
}
