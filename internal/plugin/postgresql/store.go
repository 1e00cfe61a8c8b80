package postgresql

import (
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

// The files with which Patroni reaches the etcd in which it keeps who leads.
const (
	storeCAFile    = "etc/patroni/etcd-ca.pem"
	storeCertFile  = "etc/patroni/etcd.pem"
	storeKeyFile   = "etc/patroni/etcd-key.pem"
	storeLoginFile = "etc/patroni/etcd-login"
	// storeHostsFile is read by nothing. It has Patroni restart, since a reload leaves it with the addresses that it had.
	storeHostsFile = "etc/patroni/etcd-hosts"
)

func hasLinkedStore(call *plugin.Call) bool {
	_, isLinked := call.Links[etcd.Name]
	return isLinked
}

func storeFiles(call *plugin.Call) (files []plugin.File) {
	store := etcd.StoreOf(call)
	// Of an etcd on its own nodes, Patroni always has a member that tells it of the others.
	if hasLinkedStore(call) {
		files = append(files, plugin.NewFile(storeHostsFile, strings.Join(store.URLs, "\n")+"\n"))
	}
	if store.CA != "" {
		files = append(files,
			plugin.NewFile(storeCAFile, store.CA),
			// Patroni reads these two for each new connection.
			plugin.NewFile(storeCertFile, store.Certificate).With(plugin.Nothing),
			plugin.NewFile(storeKeyFile, store.Key).Private().With(plugin.Nothing),
		)
	}
	if store.Login != "" {
		files = append(files, plugin.NewFile(storeLoginFile, store.Login+"\n").Private())
	}
	return files
}

// storeSection is the store's in Patroni's file.
func (m member) storeSection() map[string]any {
	store := etcd.StoreOf(m.call)
	section := map[string]any{}
	var hosts []string
	for _, url := range store.URLs {
		scheme, host, _ := strings.Cut(url, "://")
		section["protocol"] = scheme
		hosts = append(hosts, host)
	}
	section["hosts"] = hosts
	if store.CA != "" {
		section["cacert"] = m.inRoot(storeCAFile)
		section["cert"] = m.inRoot(storeCertFile)
		section["key"] = m.inRoot(storeKeyFile)
	}
	return section
}
