package postgresql

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"path"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/secret"
)

const (
	dataDisk = "data/postgresql"
	// archiveDisk holds the log's finished files until the agent has shipped them.
	archiveDisk = "data/postgresql-archive"

	confDir      = "etc/postgresql/"
	servicesFile = confDir + "pg_service.conf"
	caFile       = confDir + "ca.pem"
	// Each of these has a certificate and its key.
	serverFile  = confDir + "server.pem"
	nodeFile    = confDir + "node.pem"
	nodesCAFile = confDir + "nodes-ca.pem"
)

// ownRole is the superuser of Patroni, of the replicas and of Caravan. It logs in only with a node's certificate,
// which comes from nodesCA, so a new password for the users' superuser disturbs none of them.
const (
	ownRole         = "caravan"
	nodesCA         = "nodes"
	nodeCertificate = "node"
)

// What the plugin keeps in the cluster's extra.
const (
	// lineageKey tells the data's present life from those before a restore or a recover, in etcd and in the archive.
	lineageKey = "postgresql_lineage"
	founderKey = "postgresql_founder"
)

// programs are copied to every node.
//
//go:embed node/bin node/lib/*.py node/lib/pgctl/*.py
var programs embed.FS

// ConfigureCluster implements plugin.Plugin.
func (Plugin) ConfigureCluster(ctx context.Context, call *plugin.Call) (plugin.Layout, error) {
	startsAnew := call.Cluster.Extra[lineageKey] == "" || call.Time != 0
	if startsAnew {
		noteLineage(call)
	}
	if err := etcd.NoteStore(call, startsAnew); err != nil {
		return plugin.Layout{}, err
	}
	layout := plugin.Layout{
		Nodes:        map[string]plugin.NodeState{},
		Sets:         []plugin.Set{{Name: name, Services: []string{name}, BatchSize: 1}},
		Certificates: map[string]secret.Certificate{nodeCertificate: {CA: nodesCA, Usage: secret.ClientUsage}},
		Endpoints:    endpointsOf(call),
		Credentials:  credentialsOf(call),
		Try:          []string{"psql", "-c", "select version()"},
	}
	for _, node := range call.Cluster.Running(name) {
		layout.Nodes[node.Name] = member{call: call, Node: node}.state()
	}
	if call.Cluster.Count(etcd.Name) == 0 {
		return layout, nil
	}
	err := etcd.Part{}.Configure(ctx, call, &layout)
	return layout, err
}

func noteLineage(call *plugin.Call) {
	founder, _ := call.Cluster.Node(founderOf(call))
	if call.Cluster.Extra == nil {
		call.Cluster.Extra = cluster.Extra{}
	}
	call.Cluster.Extra[founderKey] = document.ValueOf(founder.Name)
	call.Cluster.Extra[lineageKey] = document.ValueOf(protocol.Digest(fmt.Append(nil, founder.ID, call.Time))[:8])
}

// founderOf is the node that a cluster's data starts on: the one that it is recovered from, or else the first.
func founderOf(call *plugin.Call) string {
	if call.Operation == plugin.Recover {
		return call.Node
	}
	return call.Cluster.Running(name)[0].Name
}

// scopeOf is the cluster's name in etcd. PostgreSQL has it as cluster_name, and so a backup knows its lineage.
func scopeOf(call *plugin.Call) string {
	return fmt.Sprintf("%.50s-%s", call.Cluster.Name, call.Cluster.Extra[lineageKey].Text())
}

// StartCluster implements plugin.Plugin. The node that has the data starts first, and the primary stops last.
func (Plugin) StartCluster(_ context.Context, call *plugin.Call) ([][]string, error) {
	switch {
	case call.Set != name:
	case call.Founding:
		return [][]string{{call.Cluster.Extra[founderKey].Text()}}, nil
	case call.Facts.Leader != "":
		return [][]string{{call.Facts.Leader}}, nil
	}
	return nil, nil
}

// member is a node that runs PostgreSQL.
type member struct {
	cluster.Node
	call *plugin.Call
}

func (m member) inRoot(file string) string { return path.Join(m.Root, file) }

// ownCopy is where pgctl puts a key for PostgreSQL, which takes none of its own user's that a group may read.
func (m member) ownCopy(file string) string { return m.inRoot("var/postgresql/" + path.Base(file)) }

func (m member) address(target string) string {
	return net.JoinHostPort(m.IP, m.call.ClusterSettings(target).Text("port"))
}

func (m member) apiProbe(route string) protocol.Probe {
	return protocol.Probe{
		HTTP:           "https://" + m.address(patroniTarget) + route,
		TLS:            &protocol.ProbeTLS{CA: caFile, Cert: nodeFile, Key: nodeFile},
		TimeoutSeconds: 3,
	}
}

func (m member) state() plugin.NodeState {
	const versionCheck = `found=$(postgres --version 2>&1 | sed -n 's/^postgres (PostgreSQL) \([0-9]*\).*/\1/p')
[ "$found" = "$0" ] || { echo "plugin_version is $0, and the node has PostgreSQL ${found:-of another version}"; exit 1; }`
	version := m.call.Cluster.PluginVersion
	state := plugin.NodeState{
		Disks:   []string{dataDisk, archiveDisk},
		Archive: archiveDisk,
		Env: protocol.Environment{
			Path: programDirs(version),
			Vars: map[string]string{"PGSERVICEFILE": m.inRoot(servicesFile), "PGSERVICE": "postgres"},
		},
		Services: []protocol.Service{{
			Name: name, Args: []string{"run-patroni"}, Ready: new(m.apiProbe("/health")), StartSeconds: 300, StopSeconds: 300,
		}},
		Reloads:   map[string]protocol.Command{name: pgctl("reload")},
		AfterStop: new(pgctl("fence")),
		Preflight: &protocol.Command{Args: []string{"sh", "-c", versionCheck, version}},
		Probes:    m.probes(),
		Position:  &protocol.Probe{Exec: []string{"pgctl", "position"}, Expect: `(?m)^(\d+)$`, TimeoutSeconds: 6},
		Metrics:   []plugin.MetricsPage{{Service: name, Port: int(m.call.ClusterSettings(patroniTarget).Int("port")), TLS: true}},
	}
	for _, file := range slices.Concat(m.settingsFiles(), tlsFiles(), storeFiles(m.call), programFiles()) {
		state.Files = append(state.Files, file.For(name))
	}
	return state
}

func (m member) settingsFiles() []plugin.File {
	const main = "include 'reload.conf'\ninclude 'restart.conf'\n"
	parameters := parametersOf(m.call, m.Group)
	shared := sharedConfig(m.call.ClusterSettings(name), m.call.ClusterSettings(patroniTarget))
	return []plugin.File{
		plugin.NewFile(confDir+"postgresql.conf", main),
		plugin.NewFile(confDir+"restart.conf", confOf(parameters, plugin.Restart)).Private(),
		plugin.NewFile(confDir+"reload.conf", confOf(parameters, plugin.Reload)).Private().With(plugin.Reload),
		plugin.NewFile(confDir+"pg_hba.conf", accessRules(m.call)).With(plugin.Reload),
		plugin.NewFile(confDir+"pg_ident.conf", "nodes /^.*$ "+ownRole+"\n").With(plugin.Reload),
		plugin.NewFile(servicesFile, m.services()).Private().With(plugin.Nothing),
		plugin.NewFile("etc/patroni/patroni.yml", indented(m.patroniConfig())).With(plugin.Reload),
		plugin.NewFile("etc/patroni/shared.json", indented(shared)).With(plugin.Reload),
	}
}

// indented writes JSON, which is YAML too.
func indented(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ")
	return string(text) + "\n"
}

func (m member) patroniConfig() map[string]any {
	login := map[string]string{
		"username": ownRole, "sslmode": "verify-full",
		"sslrootcert": m.inRoot(caFile), "sslcert": m.ownCopy(nodeFile), "sslkey": m.ownCopy(nodeFile),
	}
	lineage := m.call.Cluster.Extra[lineageKey].Text()
	return map[string]any{
		"name":     m.Name,
		"scope":    scopeOf(m.call),
		"etcd3":    m.storeSection(),
		"watchdog": map[string]string{"mode": "off"},
		"restapi": map[string]string{
			"listen": m.address(patroniTarget), "connect_address": m.address(patroniTarget),
			"certfile": m.inRoot(serverFile), "keyfile": m.inRoot(serverFile), "cafile": m.inRoot(nodesCAFile), "verify_client": "optional",
		},
		"ctl": map[string]string{"cacert": m.inRoot(caFile), "certfile": m.inRoot(nodeFile), "keyfile": m.inRoot(nodeFile)},
		name: map[string]any{
			"listen": m.address(name), "connect_address": m.address(name),
			"data_dir": m.inRoot(dataDisk + "/pgdata"), "pgpass": m.inRoot("var/patroni/pgpass"),
			// Patroni would drop a setting that it does not know without a word, so PostgreSQL reads the user's by itself.
			"custom_conf":    m.inRoot(confDir + "postgresql.conf"),
			"authentication": map[string]any{"superuser": login, "replication": login},
			"basebackup":     []map[string]string{{"checkpoint": "fast"}},
			"parameters": map[string]string{
				"hba_file": m.inRoot(confDir + "pg_hba.conf"), "ident_file": m.inRoot(confDir + "pg_ident.conf"),
				"ssl": "on", "ssl_cert_file": m.ownCopy(serverFile), "ssl_key_file": m.ownCopy(serverFile),
				"ssl_ca_file":             m.inRoot(nodesCAFile),
				"unix_socket_directories": "", "archive_mode": "on", "archive_command": "archive-wal %p " + lineage + "_%f",
			},
		},
	}
}

func tlsFiles() []plugin.File {
	return []plugin.File{
		// Patroni's API takes a new CA only when it starts.
		plugin.NewFile(caFile, secret.CA),
		plugin.NewFile(nodesCAFile, secret.Named(secret.CA, nodesCA)),
		plugin.NewFile(serverFile, secret.NodeCert+secret.NodeKey).Private().With(plugin.Reload),
		plugin.NewFile(nodeFile, secret.Named(secret.NodeCert, nodeCertificate)+secret.Named(secret.NodeKey, nodeCertificate)).
			Private().With(plugin.Reload),
	}
}

func programFiles() (files []plugin.File) {
	_ = fs.WalkDir(programs, "node", func(file string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			text, _ := programs.ReadFile(file)
			files = append(files, plugin.NewFile(strings.TrimPrefix(file, "node/"), string(text)).Executable().With(plugin.Nothing))
		}
		return nil
	})
	return files
}
