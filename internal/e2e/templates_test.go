package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin/builtin"
	"caravan/internal/template"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestEveryBundledTemplateMakesAWorkingCluster(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	needs := map[string]func(testing.TB){"spark": needSpark, "zookeeper": needZooKeeper, "postgresql": needPostgreSQL}
	var covered, all []string
	for _, bundled := range decode[[]template.Template](p, "template", "list") {
		if bundled.Kind != template.KindCluster {
			continue
		}
		covered = append(covered, bundled.PluginName)
		if bundled.PluginName == "kubernetes" {
			// They need hosts, and that plugin's own tests use each.
			continue
		}
		t.Run(bundled.Name, func(t *testing.T) {
			if need := needs[bundled.PluginName]; need != nil {
				need(t)
			}
			p := &plane{t: t, home: p.home, env: p.env}
			p.ok("cluster", "create", "c", "--template", bundled.Name)
			p.requireHealthy("c", 3)
			p.ok("cluster", "delete", "c", "--yes")
		})
	}
	for _, plugin := range builtin.All() {
		all = append(all, plugin.Describe().Name)
	}
	assert.Subset(t, covered, all)
}

const ownTemplates = `
{kind: ClusterTemplate, name: pair, plugin_name: bare, plugin_version: 1, node_groups: [
  {name: a, count: 1, node_group_template: disks}, {name: b, count: 1}]}
---
{kind: NodeGroupTemplate, name: disks, plugin_name: bare, plugin_version: 1, flavor: m1.tiny, volumes_per_node: 2}
`

func TestAClusterKeepsItsOwnCopyOfItsTemplate(t *testing.T) {
	p := startPlane(t)
	assert.Contains(t, p.apply(4, ownTemplates, "--dry-run", "--check").stdout, "+flavor: m1.tiny")
	file := "name: c\ntemplate: pair\nnode_groups: [{name: b, count: 2}]\n"
	p.apply(0, file+"---"+ownTemplates)
	view := p.requireHealthy("c", 3)
	assert.DirExists(t, filepath.Join(p.nodeRoot(view.UID, "c-a-001"), "volumes", "disk2")+"/")
	assert.Contains(t, p.apply(2, strings.Replace(file, "count: 2", "count: 2, flavor: huge", 1)).text, `cluster.yaml:3: node_groups[0].flavor: there is no flavor "huge"`)
	p.apply(0, p.ok("template", "export", "pair").stdout, "--dry-run", "--check")

	p.apply(0, strings.Replace(ownTemplates, "name: a, count: 1", "name: a, count: 2", 1))
	assert.Contains(t, p.apply(0, file).stdout, "unchanged")
	p.apply(0, file, "--refresh-templates")
	p.requireHealthy("c", 4)

	assert.Contains(t, p.exits(2, "template", "delete", "disks").text, "is used by cluster template pair")
	p.ok("template", "delete", "pair")
	p.ok("template", "delete", "disks")
	assert.Contains(t, p.apply(0, file).stdout, "unchanged")
}

func TestDefaultsAreCopiedNotEdited(t *testing.T) {
	p := startPlane(t)
	edited := strings.Replace(p.ok("template", "export", "bare-default").stdout, "count: 3", "count: 1", 1)
	assert.Contains(t, p.apply(2, edited).text, "caravan template copy bare-default")
	assert.Contains(t, p.exits(2, "template", "delete", "bare-default").text, "caravan template copy bare-default")
	p.ok("template", "copy", "bare-default", "mine")
	p.apply(0, strings.Replace(edited, "bare-default", "mine", 1))
	assert.Contains(t, p.exits(2, "cluster", "create", "c", "--template", "mine", "--count", "nod=2").text, `did you mean "node"?`)
	p.ok("cluster", "create", "c", "--template", "mine", "--count", "node=2")
	p.requireHealthy("c", 2)

	assert.Contains(t, p.apply(0, `{"name": "old", "plugin_name": "storm", "hadoop_version": "1.0", "node_groups": [{"name": "n", "count": 1}]}`).stdout, "not installed")
	assert.Contains(t, p.exits(2, "cluster", "create", "d", "--template", "old").text, `no plugin "storm"`)

	p.ok("template", "delete", "--defaults", "--plugin-name", "etcd", "--yes")
	p.exits(2, "template", "show", "etcd-default")
	assert.Equal(t, 2, decode[wire.Sync](p, "template", "sync").Created)
}

// writeSets writes sets of four node group templates and one cluster template, all with one description.
func writeSets(t testing.TB, dir string, sets int, description string) string {
	for set := range sets {
		folder := filepath.Join(dir, fmt.Sprintf("set%04d", set))
		require.NoError(t, os.MkdirAll(folder, 0o755))
		for i := range 5 {
			body := `"flavor_id": "{flavor_id}", "node_processes": ["etcd"]`
			if i == 4 {
				body = fmt.Sprintf(`"node_groups": [{"name": "g", "count": 1, "node_group_template_id": "{t-%d-0}"}]`, set)
			}
			text := fmt.Sprintf(`{"name": "t-%d-%d", "description": %q, "plugin_name": "etcd", "hadoop_version": "3.6", %s}`, set, i, description, body)
			require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".json")), []byte(text), 0o644))
		}
	}
	return dir
}

// wholeSets checks that each set's five templates agree, and counts the sets by their description.
func (p *plane) wholeSets() map[string]int {
	templates, err := p.store().Templates(p.t.Context())
	require.NoError(p.t, err)
	bySet, counts := map[string][]string{}, map[string]int{}
	for _, t := range templates {
		if !template.IsBundled(t.Set) {
			bySet[filepath.Base(t.Set)] = append(bySet[filepath.Base(t.Set)], t.Description)
		}
	}
	for set, descriptions := range bySet {
		require.Equal(p.t, strings.Repeat(descriptions[0], 5), strings.Join(descriptions, ""), set)
		counts[descriptions[0]]++
	}
	return counts
}

func TestASyncSurvivesAKilledWorkerAndAnotherSync(t *testing.T) {
	p := startPlane(t)
	syncOf := func(description string) []string {
		return []string{"template", "sync", "--set", "flavor_id=2", "-d", writeSets(t, t.TempDir(), 200, description)}
	}
	lift, first := p.inject("templates", "sync", "hang"), make(chan result, 1)
	go func(args []string) { first <- p.run(args...) }(syncOf("a"))
	p.awaitHang("templates", "sync")
	p.killWorker()
	assert.InDelta(t, 100, p.wholeSets()["a"], 99, "some sets are in, and some are not")
	lift()
	p.up()
	assert.Contains(t, (<-first).stdout, "200 sets, 0 refused. Templates: 1000 created")

	var syncs sync.WaitGroup
	for _, args := range [][]string{syncOf("b"), syncOf("c")} {
		syncs.Go(func() { assert.Zero(t, p.run(args...).code) })
	}
	syncs.Wait()
	counts := p.wholeSets()
	assert.Equal(t, 200, counts["b"]+counts["c"])
	assert.Contains(t, p.exits(2, "template", "sync", "-d", "/no/such").text, "/no/such: there is no such directory")
	assert.Contains(t, p.exits(2, "template", "sync", "-d", writeSets(t, t.TempDir(), 1, "d")).text, "{flavor_id} has no value")
}

func TestAScheduledSync(t *testing.T) {
	p := startPlane(t)
	dir := writeSets(t, t.TempDir(), 1, "first")
	for _, every := range []string{"1h", "2h"} {
		writeSets(t, dir, 1, every)
		p.ok("template", "sync", "-d", dir, "--set", "flavor_id=2", "--for-project", "team", "--every", every)
		testkit.Await(t, "the schedule has run", func() bool { return p.wholeSets()[every] == 1 })
	}
	p.exits(2, "template", "show", "t-0-0")
	p.ok("template", "show", "t-0-0", "--project", "team")
	var schedules []wire.Schedule
	testkit.Await(t, "the schedule is listed", func() bool {
		schedules = decode[[]wire.Schedule](p, "template", "schedule", "list")
		return len(schedules) == 1 && schedules[0].EverySeconds == 7200
	})
	p.ok("template", "schedule", "delete", schedules[0].Name)
	testkit.Await(t, "the schedule is gone", func() bool { return len(decode[[]wire.Schedule](p, "template", "schedule", "list")) == 0 })
	p.replay("template-sync", decode[wire.Sync](p, "template", "sync").ID, "")
}
