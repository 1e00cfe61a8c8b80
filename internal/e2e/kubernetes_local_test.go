package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// startLocalKubernetes gives an ordinary user's control plane, on a machine that has the programs.
func startLocalKubernetes(t *testing.T) *plane {
	path := []string{kubernetesRelease(t, "1.34"), filepath.Dir(testkit.Program(t, "helm")), os.Getenv("PATH")}
	return startPlaneAsNobody(t, "PATH="+strings.Join(path, ":"))
}

const localKubernetes = "name: k\nplugin_name: kubernetes\nplugin_version: '1.34'\n" +
	"node_groups: [{name: control, node_processes: [etcd, control-plane], count: 1}]\n"

func TestKubernetesControlPlaneRunsLocallyAndItsDataComesBack(t *testing.T) {
	p := startLocalKubernetes(t)
	assert.Contains(t, p.exits(2, "cluster", "create", "k", "--template", "kubernetes-default").text, "a worker needs a machine of its own")
	p.ok("cluster", "create", "k", "--template", "kubernetes-api")
	view := p.requireHealthy("k", 1)
	k := p.kubeClient("k")
	k.run("create", "namespace", "shop")
	k.run("create", "secret", "generic", "till", "-n", "shop", "--from-literal", "code=open sesame")
	k.run("create", "deployment", "web", "-n", "shop", "--image", "nonesuch")
	k.await("Pending", "get", "pods", "-n", "shop")
	stored := p.ok("cluster", "exec", "k", "--", "etcdctl", "get", "/registry/secrets/shop/till").stdout
	assert.Contains(t, stored, "k8s:enc:secretbox")
	assert.NotContains(t, stored, "open sesame")
	refusal, err := p.kubeClient("k", "--client", "alice").try("get", "secrets", "-n", "shop")
	require.Error(t, err)
	assert.Contains(t, refusal, `User "alice" cannot list`)

	assert.Contains(t, p.apply(1, localKubernetes+"cluster_configs: {kube-apiserver: {max-request: 5}}").text, "unknown flag: --max-request")
	p.ok("cluster", "rotate", "k", "certificates")
	backup := p.backUpCluster("k")
	k.run("get", "namespace", "shop")

	// Another cluster has another key for its Secrets.
	p.ok("cluster", "delete", "k", "--yes")
	p.apply(0, localKubernetes)
	require.NotEqual(t, view.UID, p.show("k").UID)
	p.ok("cluster", "restore", "k", "--from", backup.ID, "--yes")
	p.ok("cluster", "restore", "k", "--from", p.backUpCluster("k").ID, "--yes")
	assert.Equal(t, "open sesame", p.kubeClient("k").run("get", "secret", "till", "-n", "shop", "-o", "go-template={{.data.code | base64decode}}"))
}

func TestKubernetesAddonsAreUpdatedAndUndone(t *testing.T) {
	p := startLocalKubernetes(t)
	chart := openDir(t)
	require.NoError(t, os.CopyFS(chart, os.DirFS(filepath.Join("testdata", "chart"))))
	p.ok("image", "import", chart, "--name", "greeter")
	file := func(greeting string, configMaps ...string) string {
		objects := "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
		for _, name := range configMaps {
			objects += "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: shop}, data: {greeting: '${GREETING}'}}"
		}
		const addons = "addons:\n- {name: maps, kind: manifests, block: true, content: %s, params: {GREETING: '%s'}}\n" +
			"- {name: hello, kind: helm, block: true, image: greeter, content: 'greeting: %[2]s', params: {namespace: shop}}\n"
		return strings.Replace(localKubernetes, "etcd, ", "", 1) + "links: {etcd: store}\n" + fmt.Sprintf(addons, document.ValueOf(objects), greeting)
	}
	p.apply(0, file("hi", "a", "b")+"---\n"+etcdWith("store", "tls: true", "count: 1"))
	k := p.kubeClient("k")
	greetings := func() []string {
		return k.get("{.metadata.name}={.data.greeting}", "configmaps", "-n", "shop", "--field-selector", "metadata.name!=kube-root-ca.crt")
	}
	assert.Equal(t, []string{"a=hi", "b=hi", "hello=hi"}, greetings())
	assert.Contains(t, k.helm("list", "-n", "shop"), "deployed")
	assert.Contains(t, p.exits(1, "cluster", "backup", "k").text, "the data is in cluster store")

	assert.Contains(t, p.apply(1, file("", "a", "c")).text, "say what the greeting is")
	assert.Equal(t, []string{"a=hi", "b=hi", "hello=hi"}, greetings())
	k.run("create", "configmap", "theirs", "-n", "shop")
	lift := p.inject("k", wire.PhaseVerify, "fail")
	p.apply(1, file("ho", "a"))
	lift()
	assert.Equal(t, []string{"a=hi", "b=hi", "hello=hi", "theirs="}, greetings())
	p.apply(0, file("ho", "a", "theirs"))
	assert.Equal(t, []string{"a=ho", "hello=ho", "theirs=ho"}, greetings())

	bare, _, _ := strings.Cut(file(""), "addons:")
	p.apply(0, bare)
	assert.Equal(t, []string{"theirs=ho"}, greetings())
	addonsLeaveWhatIsNotTheirs(t, p, k, bare)
}

func addonsLeaveWhatIsNotTheirs(t *testing.T, p *plane, k kubeClient, bare string) {
	addon := func(name string, objects ...string) string {
		return fmt.Sprintf("- {name: %s, kind: manifests, block: true, content: %s}\n", name, document.ValueOf(strings.Join(objects, "\n---\n")))
	}
	object := func(version, kind, name string) string {
		return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: shop}", version, kind, name)
	}
	const definition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: toys.example.com}
spec:
  {group: example.com, scope: Namespaced, names: {plural: toys, kind: Toy},
   versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`
	uids := func(what string) []string { return k.get("{.metadata.uid}", what, "-n", "shop") }
	k.run("create", "secret", "generic", "theirs", "-n", "shop")
	theirs, moved := object("v1", "Secret", "theirs"), object("v1", "Secret", "moved")
	toy := object("example.com/v1", "Toy", "ball")
	bare += "addons:\n"

	p.apply(0, bare+addon("first", theirs, toy, definition)+addon("second", moved))
	before := uids("secrets,toys")
	require.Len(t, before, 3)
	p.apply(0, bare+addon("first", theirs, toy, definition, moved)+addon("second", object("v1", "ServiceAccount", "robot")))
	p.apply(1, bare+addon("broken", object("v1", "Nothing", "nothing")))
	assert.Equal(t, before, uids("secrets,toys"))
	p.apply(0, bare)
	assert.Equal(t, []string{"theirs"}, k.get("{.metadata.name}", "secrets,toys", "-n", "shop"))
}
