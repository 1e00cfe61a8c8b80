package plantext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/document"
	"caravan/internal/template"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// rollOf restarts nodes for a setting, in a file that also has each node's own name and address.
func rollOf(count int) *wire.Preview {
	preview := &wire.Preview{Cluster: "c", Revision: 1, Changed: true}
	for i := 1; i <= count; i++ {
		name, address := fmt.Sprintf("c-n-%03d", i), fmt.Sprint("10.0.0.", i)
		file := func(port int) string { return fmt.Sprintf("id: %d\nlisten: %s:%d # %s\n", i, address, port, name) }
		preview.Nodes = append(preview.Nodes, wire.NodePreview{
			Name: name, Address: address, Action: wire.ActionUpdate,
			Files:    []wire.ItemPreview{{Name: "conf", Action: wire.ActionUpdate, Diff: document.Diff(file(1), file(2))}},
			Services: []wire.ItemPreview{{Name: "s", Action: wire.ActionRestart}},
		})
		for _, verb := range []string{"drain ", "restart "} {
			preview.Steps = append(preview.Steps, wire.StepPreview{Phase: wire.PhaseRoll, Summary: verb + name})
		}
	}
	return preview
}

func TestAHundredNodesFitAScreenAndTheOddOneStandsOut(t *testing.T) {
	preview := rollOf(100)
	preview.Nodes[41].Files[0].Diff += "-edited: by hand\n"
	preview.Steps[199].Irreversible = true

	text := plantext.Text(preview)

	assert.LessOrEqual(t, strings.Count(text, "\n"), 35, text)
	for _, want := range []string{
		"~ c-n-001 to c-n-041, c-n-043 to c-n-100 (update)",
		"~ c-n-001 to c-n-100 (update)\n      restart service s",
		"~ c-n-042 (update)",
		"-edited: by hand",
		"the last 2 steps again, 98 times, for c-n-002 to c-n-099",
		"restart c-n-100 (cannot be undone)",
	} {
		assert.Contains(t, text, want)
	}
}

func TestGroupingLosesAndInventsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []wire.NodePreview
		want := map[string][]string{}
		for i := range rapid.IntRange(1, 8).Draw(t, "nodes") {
			node := wire.NodePreview{Name: fmt.Sprint("c-n-00", i), Action: rapid.SampledFrom([]string{"add", "update"}).Draw(t, "action")}
			node.Disks = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 4).Draw(t, "disks")
			nodes = append(nodes, node)
			want[node.Action+node.Name] = node.Disks
		}
		got := map[string][]string{}
		for _, group := range plantext.Groups(nodes) {
			for _, node := range group.Nodes {
				disks := got[group.Action+node]
				for _, line := range group.Lines {
					disks = append(disks, strings.TrimPrefix(line.Text, "add disk "))
				}
				got[group.Action+node] = disks
			}
		}
		require.Len(t, got, len(want))
		for node, disks := range want {
			require.ElementsMatch(t, disks, got[node])
		}
	})
}

func TestALineThatNodesShareNamesNoneOfThem(t *testing.T) {
	var nodes []wire.NodePreview
	for _, name := range []string{"c-n-001", "c-n-002"} {
		nodes = append(nodes, wire.NodePreview{Name: name, Action: wire.ActionRemove, DeletedVolumes: []string{name + "-sdb"}})
	}
	assert.Equal(t, []plantext.Line{{Text: "delete volume NODE-sdb"}}, plantext.Groups(nodes)[0].Lines)
	assert.Equal(t, []plantext.Line{{Text: "delete volume c-n-001-sdb"}}, plantext.Groups(nodes[:1])[0].Lines)
}

func TestMarkdownKeepsUsersTextInItsBlockAndFitsAComment(t *testing.T) {
	script := wire.Applied{Result: template.Result{Kind: "ConfigMap", Name: "s", Action: template.Created, Diff: "+```\n+# all is well"}}
	huge := wire.Applied{Result: template.Result{Kind: "ConfigMap", Name: "h", Action: template.Updated, Diff: strings.Repeat("+x\n", 50_000)}}
	roll := wire.Applied{ChangeReply: wire.ChangeReply{Preview: rollOf(3)}}

	text := plantext.Markdown([]wire.Applied{script, huge, roll})

	assert.Contains(t, text, "1 to create, 2 to change, 0 to delete")
	assert.Contains(t, text, "``````diff\nConfigMap s: would be created\n+    ```\n+    # all is well\n``````")
	assert.Contains(t, text, "for lack of room: 1 document")
	assert.Contains(t, text, "### Cluster c would change")
	assert.Less(t, len(text), 65_536)
}
