package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/testkit/testcloud"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
	"caravan/worker/api/sahara"
)

const sumJob = `import sys
from pyspark import SparkContext
context = SparkContext()
print("sum", context.parallelize(range(int(sys.argv[1])), 2).sum(), "on", context.master)
`

// sparkArchive leads to this machine's Spark, which is too large to unpack on every node of a test.
func sparkArchive(t testing.TB) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	for _, program := range []string{"spark-class", "spark-submit"} {
		script := fmt.Sprintf("#!/bin/sh\nexport SPARK_HOME='%s'\nexec \"$SPARK_HOME/bin/%s\" \"$@\"\n", os.Getenv("SPARK_HOME"), program)
		testkit.WriteProgram(t, filepath.Join(dir, "bin", program), script)
	}
	archive := filepath.Join(t.TempDir(), "spark.tar")
	require.NoError(t, exec.Command("tar", "-cf", archive, "-C", dir, "bin").Run())
	return archive
}

// Not in parallel: the cloud and the JVMs need the whole of a small machine.
func TestAKeystoneLoginIsEnoughToRunASparkJob(t *testing.T) {
	needSpark(t)
	if !testnet.Enclose(t) {
		return
	}
	s := newCloudSite(t)
	s.env = append(s.env, "CARAVAN_CONFIG="+s.file("config.yaml", fmt.Sprintf(`
keystone: {url: "%s/v3", ca_file: "%s", projects: {Default/demo: default}}
sahara: {provider: openstack, cloud: sky, machine_image: guest}`, s.cloud.SecureURL, s.cloud.CAFile)))
	s.ok("down")
	s.up()
	url := s.status().APIURL
	const asAdmin = "--os-username admin --os-project-name admin "
	s.cloud.Client(asAdmin+"service create --name sahara data-processing", asAdmin+"flavor create --ram 2048 --disk 1 large",
		asAdmin+"endpoint create --region RegionOne sahara public '"+url+sahara.Prefix+"/v1.1/%(project_id)s'")
	c := newSaharaClient(t, "1.1", testcloud.Environment("demo")...)

	// The catalog's Glance is the cloud's own.
	c.file("clouds.yaml", "clouds: {archives: {image_endpoint_override: '"+url+wire.ImagePrefix+"'}}")
	uploaded := c.openstack("--os-cloud archives image create spark --file " + sparkArchive(t))
	require.Zero(t, uploaded.Code, uploaded.Complained)
	c.ok("image register spark --username spark --os-cloud archives")
	const spark = " --plugin spark --plugin-version 4.1 --flavor large --auto-security-group"
	c.ok("node group template create --name master --processes master" + spark)
	c.ok("node group template create --name worker --processes worker" + spark)
	small := c.file("small.json", `{"spark": {"spark.executor.memory": "512m", "spark.driver.memory": "512m"}}`)
	c.ok("cluster template create --name pair --node-groups master:1 worker:1 --configs " + small)
	require.Equal(t, "Active", c.value("cluster create --name s --cluster-template pair --image spark --neutron-network private --wait", "Status"),
		s.lastChange("s").Reason())
	c.ok("job binary create --name sum.py --data " + c.file("sum.py", sumJob))
	c.ok("job template create --name sum --type Spark --mains sum.py")
	id := c.value("job execute --job-template sum --cluster s --args 100", "Id")
	status := c.awaitJob(id)
	output := s.ok("job", "logs", c.value("job show "+id, "Engine job id"))
	require.Equal(t, "SUCCEEDED", status, output.text)
	assert.Contains(t, output.stdout, "sum 4950 on "+s.show("s").Endpoints["master"])
	assert.Equal(t, "master:1, worker:2", c.value("cluster scale s --instances worker:2 --wait", "Node groups"))
	s.ok("cluster", "show", "s", "--check")
	assert.Equal(t, "keystone:Default/demo", s.lastChange("s").Actor)
	browser := s.browse()
	browser.Click("Hosts and clouds")
	browser.Await("sky", "\t3\t")
	browser.Inspect("clouds")
	c.ok("cluster delete s --wait")
	s.awaitEmptyCloud()

	newSaharaClient(t, "1.1", testcloud.Environment("admin")...).refused("cluster list", "not among Caravan's keystone.projects")
	c.refused("plugin update spark "+c.file("none.json", "{}"), "needs the role admin")
	token := strings.TrimSpace(c.openstack("token issue -f value -c id").Said)
	status401, _ := answer(t, client.Client{URL: url, Token: token}, http.MethodGet, "/clusters", "")
	assert.Equal(t, http.StatusUnauthorized, status401, "Caravan's own API takes only its own tokens")
}
