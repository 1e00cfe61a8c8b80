package plantext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/wire"
)

// Group is what happens alike on some nodes. A node is in as many groups as it takes.
type Group struct {
	Action string
	Nodes  []string
	Lines  []Line
}

// Line is one thing that happens on a node. Text has NODE for the name that differs within a group, and Diff is as its first node has it.
type Line struct{ Text, Diff string }

// Groups shows once what several nodes have in common. Diffs count as the same if they differ only in the node's own
// name and address, and in the lines around the change.
func Groups(nodes []wire.NodePreview) []Group {
	type shared struct {
		action string
		line   Line
		nodes  []string
	}
	var all []*shared
	byKey := map[string]*shared{}
	for _, node := range nodes {
		lines := linesOf(node)
		if len(lines) == 0 {
			lines = []Line{{}}
		}
		repeats := map[string]int{}
		for _, line := range lines {
			key := node.Action + "\n" + withoutOwn(node, line.Text+"\n"+changedLines(line.Diff))
			repeats[key]++
			key += fmt.Sprint("\n", repeats[key])
			if byKey[key] == nil {
				byKey[key] = &shared{action: node.Action, line: line}
				all = append(all, byKey[key])
			}
			byKey[key].nodes = append(byKey[key].nodes, node.Name)
		}
	}
	var groups []Group
	indexOf := map[string]int{}
	for _, item := range all {
		key := item.action + " " + strings.Join(item.nodes, " ")
		if _, exists := indexOf[key]; !exists {
			indexOf[key] = len(groups)
			groups = append(groups, Group{Action: item.action, Nodes: item.nodes})
		}
		if len(item.nodes) > 1 {
			item.line.Text = strings.ReplaceAll(item.line.Text, item.nodes[0], "NODE")
		}
		if item.line.Text != "" {
			group := &groups[indexOf[key]]
			group.Lines = append(group.Lines, item.line)
		}
	}
	return groups
}

func changedLines(diff string) string {
	isContext := func(line string) bool { return !strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "-") }
	return strings.Join(slices.DeleteFunc(strings.Split(diff, "\n"), isContext), "\n")
}

var word = regexp.MustCompile(`[\w.]*\w`)

func withoutOwn(node wire.NodePreview, text string) string {
	text = strings.ReplaceAll(text, node.Name, "\x00name")
	if node.Address == "" {
		return text
	}
	return word.ReplaceAllStringFunc(text, func(found string) string {
		if found == node.Address {
			return "\x00address"
		}
		return found
	})
}

func linesOf(node wire.NodePreview) (lines []Line) {
	add := func(verb string, things ...string) {
		for _, thing := range things {
			if thing != "" {
				lines = append(lines, Line{Text: verb + " " + thing})
			}
		}
	}
	add("make", node.Machine)
	if node.OldImage != "" {
		add("image", node.OldImage+" -> "+node.Image)
	} else {
		add("image", node.Image)
	}
	add("add disk", node.Disks...)
	add("keep volume", node.KeptVolumes...)
	add("delete volume", node.DeletedVolumes...)
	for _, file := range node.Files {
		lines = append(lines, itemLine("file", file))
	}
	for _, service := range node.Services {
		lines = append(lines, itemLine("service", service))
	}
	for _, script := range node.Scripts {
		remark := SkipNote(script.Skipped)
		if remark == "" && !script.HasUndo && node.Action != wire.ActionAdd {
			remark = " (cannot be undone)"
		}
		add(string(script.Phase)+":", script.Name+remark)
	}
	return lines
}

func itemLine(kind string, item wire.ItemPreview) Line {
	line := Line{Text: item.Action + " " + kind + " " + item.Name, Diff: item.Diff}
	if item.Drifted {
		line.Text += " (it has drifted)"
	}
	return line
}

// SkipNote follows the name of a script, and is empty unless that is skipped.
func SkipNote(why string) string {
	if why == "" {
		return ""
	}
	return " (skipped: " + why + ")"
}
