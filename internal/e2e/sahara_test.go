package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/config"
	"caravan/internal/image"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/worker/api/sahara"
)

// saharaWalk goes through the client's commands in one version.
type saharaWalk struct {
	*saharaClient
	p      *plane
	bucket config.S3
}

func TestEveryCommandOfSaharasClientWorks(t *testing.T) {
	for version, base := range map[string]string{"1.1": "/v1.1/default", "2": "/v2"} {
		t.Run(version, func(t *testing.T) {
			p := startPlane(t)
			p.importEtcd()
			api := p.api()
			client := newSaharaClient(t, version, "OS_AUTH_TYPE=admin_token", "OS_TOKEN="+api.Token, "OS_ENDPOINT="+api.URL+sahara.Prefix+base)
			require.GreaterOrEqual(t, len(client.untried), 55)
			w := saharaWalk{saharaClient: client, p: p, bucket: testkit.S3(t)}
			w.pluginsAndImages()
			w.templates()
			w.clusters(version)
			w.library(version)
			w.jobs()
			w.deletions(version)
			assert.Equal(t, []string{"cluster template import"}, client.untried, "it crashes in the client, before any request")
		})
	}
}

func (w saharaWalk) pluginsAndImages() {
	assert.Contains(w.t, w.ok("plugin list --long"), "spark")
	assert.Contains(w.t, w.ok("plugin show spark --plugin-version 4.1"), "master, worker")
	w.ok("plugin configs get spark 4.1")
	assert.Contains(w.t, w.read("spark-4.1"), "spark.executor.memory")
	w.ok("plugin update bare " + w.file("off.json", `{"plugin_labels": {"enabled": {"status": false}}}`))
	assert.Contains(w.t, w.p.apply(2, bareFile("b", 1, "")).text, "disabled")

	w.p.ok("image", "import", filepath.Dir(w.p.file("f", "")), "--name", "plain")
	assert.NotContains(w.t, w.ok("image list"), "plain")
	assert.Equal(w.t, "u", w.value("image register plain --username u", "Username"))
	assert.Equal(w.t, "x, y", w.value("image tags add plain --tags x y", "Tags"))
	assert.Equal(w.t, "y", w.value("image tags remove plain --tags x", "Tags"))
	w.ok("image tags set plain --tags z")
	assert.Equal(w.t, []string{"z"}, decode[image.Image](w.p, "image", "show", "plain").Tags)
	assert.Equal(w.t, "active", w.value("image show plain", "Status"))
	w.ok("image unregister plain")
	assert.NotContains(w.t, w.ok("image list"), "plain")
}

func (w saharaWalk) templates() {
	const etcd = "--plugin etcd --plugin-version 3.6 --processes etcd --flavor 1"
	assert.Equal(w.t, "True", w.value("cluster template show spark-default", "Is default"))
	w.refused("cluster template update spark-default --description mine", "is a default")
	w.ok("node group template create --name old " + etcd)
	w.refused("node group template create --name old "+etcd, "already exists")
	w.ok("cluster template create --name ct --node-groups old:1")
	w.ok("node group template update old --name m --description members")
	assert.Equal(w.t, "members", w.value("node group template show m", "Description"))
	assert.Contains(w.t, w.ok("node group template list --long --plugin etcd --plugin-version 3.6"), "members")
	w.ok("node group template export m --file m.json")
	w.ok("node group template import m.json --name more --flavor_id 1 --image_id " + w.value("image show etcd", "Id"))
	w.refused("node group template delete m", "is used by")
	assert.Equal(w.t, "old:1", w.value("cluster template update ct --description ours", "Node groups"))
	assert.Contains(w.t, w.ok("cluster template list --long"), "ours")
	w.ok("cluster template export ct --file ct.json")
	assert.Contains(w.t, w.read("ct.json"), "{node_groups}")
	assert.Contains(w.t, w.p.ok("template", "show", "ct").stdout, "node_group_template: m")
}

func (w saharaWalk) clusters(version string) {
	const create = "cluster create --cluster-template ct --image etcd --name "
	w.refused(create+"c --transient", "is_transient")
	assert.Equal(w.t, "Active", w.value(create+"c --neutron-network private --wait", "Status"))
	w.refused(create+"c", "already exists")
	assert.Contains(w.t, w.ok("cluster show c --show-progress"), "Step completed successfully")
	assert.Equal(w.t, "ours now", w.value("cluster update c --description 'ours now'", "Description"))
	assert.Equal(w.t, "old:2, more:1", w.value("cluster scale c --instances m:2 more:1 --wait", "Node groups"))
	w.p.requireHealthy("c", 3)
	w.ok("cluster verification c --start")
	testkit.Await(w.t, "the cluster is green", func() bool { return w.value("cluster verification c --show", "Verification status") == "GREEN" })
	if version == "2" {
		w.ok("cluster update keypair c")
	}
	assert.Contains(w.t, w.ok(create+"twin --count 2"), "twin-2")
	assert.Equal(w.t, []string{"c", "twin-1", "twin-2"}, slices.Sorted(strings.FieldsSeq(w.value("cluster list --long", "Name"))))
}

func (w saharaWalk) library(version string) {
	const script = `echo "$A $*"; cat lib.txt`
	s3, err := minio.New(strings.TrimPrefix(w.bucket.Endpoint, "http://"), &minio.Options{
		Creds: credentials.NewStaticV4(w.bucket.AccessKey, w.bucket.SecretKey, ""),
	})
	require.NoError(w.t, err)
	inS3 := func(name, content string) {
		_, err := s3.PutObject(w.t.Context(), w.bucket.Bucket, name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
		require.NoError(w.t, err)
		w.ok(fmt.Sprintf("job binary create --name %s --url s3://%s/%[1]s --access-key %[3]s --secret-key '%s' --s3-endpoint %s",
			name, w.bucket.Bucket, w.bucket.AccessKey, w.bucket.SecretKey, w.bucket.Endpoint))
	}
	inS3("lib.txt", "from S3\n")
	if version == "2" {
		inS3("sh", script)
	} else {
		w.ok("job binary create --name sh --data " + w.file("a.sh", script))
	}
	w.ok("job binary update lib.txt --description library")
	assert.Equal(w.t, "library", w.value("job binary show lib.txt", "Description"))
	assert.NotContains(w.t, w.ok("job binary list --long"), w.bucket.SecretKey)
	w.ok("job binary download sh --file got")
	assert.Equal(w.t, script, w.read("got"))

	w.ok("data source create in --type hdfs --url /old")
	w.ok("data source update in --url /in/%JOB_EXEC_ID%")
	assert.Equal(w.t, "hdfs", w.value("data source show in", "Type"))
	assert.Empty(w.t, w.value("data source list --type s3", "Name"))
	assert.Equal(w.t, "Shell\nSpark", w.value("job type list --plugin spark --plugin-version 4.1", "Name"))
	w.ok("job type configs get Shell")
	assert.Contains(w.t, w.read("Shell"), "params")

	w.ok("job template create --name shell --type Shell --mains sh --libs lib.txt")
	w.ok("job template create --name pig --type Pig --mains sh")
	assert.Equal(w.t, "True", w.value("job template update pig --protected", "Is protected"))
	assert.Contains(w.t, w.value("job template show shell", "Libs"), "lib.txt:")
	assert.Equal(w.t, "pig", w.value("job template list --type Pig", "Name"))
	assert.Len(w.t, decode[[]wire.JobItem](w.p, "job", "library"), map[string]int{"1.1": 6, "2": 5}[version])
}

func (w saharaWalk) jobs() {
	w.refused("job execute --job-template pig --cluster c", `no jobs of the kind "pig"`)
	id := w.value("job execute --job-template shell --cluster c --params A:1 --args '$(x)' datasource://in "+
		"--configs edp.substitute_data_source_for_name:True", "Id")
	assert.Equal(w.t, "SUCCEEDED", w.awaitJob(id))
	assert.Equal(w.t, "1 $(x) /in/"+id+"\nfrom S3\n", w.p.ok("job", "logs", w.value("job show "+id, "Engine job id")).stdout)
	assert.Equal(w.t, "True", w.value("job update "+id+" --public", "Is public"))
	own, _ := w.p.submitGated("c")
	w.p.awaitJobOutput(own.ID, "begun")
	w.ok("job delete --wait " + id + " " + w.value("job list --long --status running", "Id"))
	assert.Empty(w.t, decode[[]wire.Job](w.p, "job", "list"))
}

func (w saharaWalk) deletions(version string) {
	w.refused("job binary delete lib.txt", "is used by")
	w.refused("job template delete pig", "is protected")
	w.ok("job template update pig --unprotected")
	w.ok("job template delete shell pig")
	w.ok("job binary delete sh lib.txt")
	w.ok("data source delete in")
	w.ok("cluster delete c twin-1 twin-2 --wait" + map[string]string{"2": " --force"}[version])
	w.ok("cluster template delete ct")
	w.ok("node group template delete m more")
	assert.Empty(w.t, decode[[]wire.ClusterSummary](w.p, "cluster", "list"))
	assert.Empty(w.t, decode[[]wire.JobItem](w.p, "job", "library"))
}
