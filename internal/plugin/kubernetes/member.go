package kubernetes

import (
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"path"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

// scripts has those that nodes get under node/, and those that travel in the description.
//
//go:embed node checks addons
var scripts embed.FS

const scriptsDir = "lib/kubernetes/"

func scriptText(file string) string {
	text, _ := scripts.ReadFile(file)
	return string(text)
}

// script is the command line of one of a node's scripts.
func script(file string, args ...string) []string {
	return append([]string{"sh", scriptsDir + file}, args...)
}

// startSeconds is generous, as an API server warms its caches and a kubelet loads its images.
const startSeconds = 300

// member builds the state of a node that runs a part of Kubernetes itself.
type member struct {
	cluster.Node
	shared
	call  *plugin.Call
	state plugin.NodeState
}

func (m *member) inRoot(file string) string { return path.Join(m.Root, file) }

func (m *member) settings(target string) plugin.Settings { return m.call.SettingsOf(m.Group, target) }

func (m *member) addScripts(files ...string) {
	for _, file := range files {
		m.state.Files = append(m.state.Files, plugin.NewFile(scriptsDir+file, scriptText("node/"+file)).With(plugin.Nothing))
	}
}

// fileOf is the path of one of a service's files. Each service has copies of its own, so that it restarts in its own turn.
func fileOf(service, file string) string { return "etc/kubernetes/" + service + "/" + file }

// addFile adds a file whose change restarts a service, and returns where it is.
func (m *member) addFile(service, file, content string) string {
	return m.add(plugin.NewFile(fileOf(service, file), content).For(service))
}

// addPrivate is addFile for a key.
func (m *member) addPrivate(service, file, content string) string {
	return m.add(plugin.NewFile(fileOf(service, file), content).Private().For(service))
}

// addIdentity adds a certificate and its key. They are in one file, which is replaced whole and read anew without a restart.
func (m *member) addIdentity(service, certificate string) string {
	content := secret.Named(secret.NodeCert, certificate) + secret.Named(secret.NodeKey, certificate)
	return m.add(plugin.NewFile(fileOf(service, certificate+".pem"), content).Private().With(plugin.Nothing))
}

func (m *member) add(file plugin.File) string {
	m.state.Files = append(m.state.Files, file)
	return m.inRoot(file.Path)
}

// addKubeconfig lets a service call the API with the certificate of its own name.
func (m *member) addKubeconfig(service, server string) string {
	config := componentKubeconfig(server, m.addFile(service, "ca.pem", secret.CA), m.addIdentity(service, service))
	return m.addFile(service, "kubeconfig", config)
}

// addFlags writes a service's flags for launch.sh. The user's go over the plugin's.
func (m *member) addFlags(service string, own map[string]any, users plugin.Settings) {
	flags := plugin.Settings{}
	for flag, value := range own {
		flags.Set(flag, value)
	}
	maps.Copy(flags, users)
	m.addFile(service, "flags", flags.Lines("--%s=%s"))
}

func httpsURL(host string, port any) string {
	return "https://" + net.JoinHostPort(host, fmt.Sprint(port))
}

// probeAs calls a URL with the certificate that a service has for the API.
func probeAs(service, url string) protocol.Probe {
	identity := fileOf(service, service+".pem")
	return protocol.Probe{HTTP: url, TLS: &protocol.ProbeTLS{CA: fileOf(service, "ca.pem"), Cert: identity, Key: identity}, TimeoutSeconds: 3}
}

// indented writes JSON, which is YAML too.
func indented(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ")
	return string(text) + "\n"
}

// object is a part of such a document.
type object = map[string]any
