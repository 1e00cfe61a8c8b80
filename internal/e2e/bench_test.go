package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

func BenchmarkEverydayCommands(b *testing.B) {
	p, file := startPlane(b), etcdFile("db", 3, "")
	p.importEtcd()
	p.apply(0, file)
	var up, list, apply samples
	for range 5 {
		p.ok("down")
		up.time(p.up)
		list.time(func() { p.ok("cluster", "list") })
		apply.time(func() { p.apply(0, file) })
	}
	up.report(b, "caravan up", "s")
	list.report(b, "caravan cluster list", "s")
	apply.report(b, "apply an unchanged etcd cluster", "s")
}

func BenchmarkSyncOfAThousandTemplates(b *testing.B) {
	p, dir := startPlane(b), writeSets(b, b.TempDir(), 200, "x")
	var fresh, unchanged samples
	for i := range 5 {
		project := fmt.Sprint("p", i)
		sync := func() { p.ok("template", "sync", "-d", dir, "--set", "flavor_id=2", "--for-project", project) }
		fresh.time(sync)
		unchanged.time(sync)
		p.ok("template", "delete", "--defaults", "--plugin-name", "etcd", "--yes", "--project", project)
	}
	fresh.report(b, "sync 1,000 new templates", "s")
	unchanged.report(b, "sync them again", "s")
}

func BenchmarkUploadOfTwoGiB(b *testing.B) {
	p, dir := startPlane(b), filepath.Dir(sparseFile(b, 2<<30))
	pid := p.status().PID
	var uploads samples
	before := procField(pid, "status", "VmHWM")
	for range 3 {
		uploads.time(func() { p.ok("image", "import", dir, "--name", "large") })
		p.ok("image", "delete", "large", "--yes")
	}
	uploads.report(b, "import a 2 GiB image", "s")
	samples{(procField(pid, "status", "VmHWM") - before) / 1024}.report(b, "growth of the worker's peak memory", "MiB")
}
