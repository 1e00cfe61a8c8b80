package etcd

import (
	"cmp"
	"strings"

	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// Store is the etcd that another plugin's software uses: the Part on the cluster's own nodes, or a linked cluster.
type Store struct {
	URLs []string
	// CA, Certificate, Key and Login are placeholders, or empty where the store needs none.
	CA, Certificate, Key, Login string
}

// StoreOf says how a cluster's nodes reach their store.
func StoreOf(call *plugin.Call) Store {
	linked, isLinked := call.Links[name]
	if !isLinked {
		t := topologyOf(narrow(call))
		store := Store{
			CA:          secret.Named(secret.CA, name),
			Certificate: secret.Named(secret.NodeCert, clientCertificate),
			Key:         secret.Named(secret.NodeKey, clientCertificate),
		}
		for _, member := range t.members {
			store.URLs = append(store.URLs, t.clientURL(member))
		}
		return store
	}
	given := linked.Credentials
	return Store{
		URLs: strings.Split(linked.Endpoints["client"], ","), CA: given["ca.pem"], Login: given["root-login"],
		Certificate: cmp.Or(given[gatewayCredential], given["client.pem"]),
		Key:         cmp.Or(given[gatewayKeyCredential], given["client-key.pem"]),
	}
}

// CheckStore sees that a cluster has exactly one store. The client is the program that needs it.
func CheckStore(call *plugin.Call, client string) (problems problem.List) {
	_, isLinked := call.Links[name]
	switch runsOwn := call.Cluster.Count(name) > 0; {
	case runsOwn && isLinked:
		problems.Add("links.etcd", "the cluster's own nodes run etcd too", "take that process out of its groups, or remove the link")
	case !runsOwn && !isLinked:
		problems.Add("node_groups", client+" needs etcd, and no node runs it",
			"add the process etcd to three nodes, or write links: {etcd: CLUSTER}")
	}
	return problems
}

// NoteStore keeps in the cluster's extra which store it was founded on, and refuses another, which would not have its state.
func NoteStore(call *plugin.Call, startsAnew bool) error {
	key := call.Cluster.PluginName + "_store"
	now := cmp.Or(call.Links[name].Cluster, "its own nodes")
	if founded := call.Cluster.Extra[key].Text(); !startsAnew && founded != now {
		return problem.List{{
			Path: "links.etcd", Cause: "the cluster has its etcd in " + founded + ", and cannot move to another",
			Fix: "keep that, or create a new cluster",
		}}
	}
	call.Cluster.Extra[key] = document.ValueOf(now)
	return nil
}
