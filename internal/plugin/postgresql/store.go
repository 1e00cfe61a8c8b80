package postgresql

import (
	"cmp"
	"strings"

	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// The files with which Patroni reaches etcd.
const (
	storeCAFile    = "etc/patroni/etcd-ca.pem"
	storeCertFile  = "etc/patroni/etcd.pem"
	storeKeyFile   = "etc/patroni/etcd-key.pem"
	storeLoginFile = "etc/patroni/etcd-login"
)

// storeKey is where the cluster's extra says which etcd it was founded on.
const storeKey = "postgresql_store"

// store is the etcd in which Patroni keeps who leads: one on the cluster's own nodes, or a linked one.
type store struct {
	urls []string
	// ca, certificate, key and login are placeholders, or empty where the store needs none.
	ca, certificate, key, login string
}

func checkStore(call *plugin.Call) (problems problem.List) {
	_, isLinked := call.Links[etcd.Name]
	switch runsOwn := call.Cluster.Count(etcd.Name) > 0; {
	case runsOwn && isLinked:
		problems.Add("links.etcd", "the cluster's own nodes run etcd too", "take that process out of its groups, or remove the link")
	case !runsOwn && !isLinked:
		problems.Add("node_groups", "Patroni needs etcd, and no node runs it",
			"add the process etcd to three nodes, or write links: {etcd: CLUSTER}")
	}
	return problems
}

// noteStore refuses to move a running cluster to another etcd, since its nodes would choose a primary in each.
func noteStore(call *plugin.Call, startsAnew bool) error {
	now := cmp.Or(call.Links[etcd.Name].Cluster, "its own nodes")
	if founded := call.Cluster.Extra[storeKey].Text(); !startsAnew && founded != now {
		return problem.List{{
			Path: "links.etcd", Cause: "the cluster has its etcd in " + founded + ", and cannot move to another",
			Fix: "keep that, or create a new cluster from a backup",
		}}
	}
	call.Cluster.Extra[storeKey] = document.ValueOf(now)
	return nil
}

func storeOf(call *plugin.Call) store {
	linked, isLinked := call.Links[etcd.Name]
	if !isLinked {
		return store{
			urls: etcd.Part{}.ClientURLs(call), ca: secret.Named(secret.CA, etcd.Name),
			certificate: secret.Named(secret.NodeCert, etcd.ClientCertificate), key: secret.Named(secret.NodeKey, etcd.ClientCertificate),
		}
	}
	given := linked.Credentials
	return store{
		urls: strings.Split(linked.Endpoints["client"], ","), ca: given["ca.pem"], login: given["root-login"],
		certificate: cmp.Or(given[etcd.GatewayCredential], given["client.pem"]),
		key:         cmp.Or(given[etcd.GatewayKeyCredential], given["client-key.pem"]),
	}
}

func (s store) files() (files []plugin.File) {
	if s.ca != "" {
		files = append(files,
			plugin.NewFile(storeCAFile, s.ca),
			// Patroni reads these two for each new connection.
			plugin.NewFile(storeCertFile, s.certificate).With(plugin.Nothing),
			plugin.NewFile(storeKeyFile, s.key).Private().With(plugin.Nothing),
		)
	}
	if s.login != "" {
		files = append(files, plugin.NewFile(storeLoginFile, s.login+"\n").Private())
	}
	return files
}

// section is the store's in Patroni's file.
func (s store) section(inRoot func(string) string) map[string]any {
	section := map[string]any{}
	var hosts []string
	for _, url := range s.urls {
		scheme, host, _ := strings.Cut(url, "://")
		section["protocol"] = scheme
		hosts = append(hosts, host)
	}
	section["hosts"] = hosts
	if s.ca != "" {
		section["cacert"] = inRoot(storeCAFile)
		section["cert"] = inRoot(storeCertFile)
		section["key"] = inRoot(storeKeyFile)
	}
	return section
}
