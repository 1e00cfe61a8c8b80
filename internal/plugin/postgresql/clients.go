package postgresql

import (
	"fmt"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

// superuser is the one that is meant for people.
const superuser = "postgres"

func endpointsOf(call *plugin.Call) map[string]string {
	var postgres, patroni []string
	for _, node := range call.Cluster.Running(name) {
		m := member{call: call, Node: node}
		postgres = append(postgres, m.address(name))
		patroni = append(patroni, "https://"+m.address(patroniTarget))
	}
	uri := "postgresql://" + strings.Join(postgres, ",") + "/postgres?sslmode=require&target_session_attrs="
	return map[string]string{
		"primary": uri + "read-write", "replica": uri + "prefer-standby",
		"hosts": strings.Join(postgres, ","), "patroni": strings.Join(patroni, ","),
	}
}

// credentialsOf has a service for the superuser, named as the cluster, and one for each user.
func credentialsOf(call *plugin.Call) map[string]string {
	const ca = plugin.CredentialsDir + "/ca.pem"
	catalog := catalogOf(call.ClusterSettings)
	hosts := call.Cluster.Running(name)
	services := service(call, call.Cluster.Name, hosts, ca) + login(superuser, "postgres", catalog.password(superuser))
	for _, user := range catalog.userNames() {
		services += service(call, call.Cluster.Name+"-"+user, hosts, ca) + login(user, catalog.databaseOf(user), catalog.password(user))
	}
	return map[string]string{"pg_service.conf": strings.TrimPrefix(services, "\n"), "ca.pem": secret.CA}
}

// services are those of the node's own clients: postgres for `cluster exec`, and the rest for pgctl.
func (m member) services() string {
	ca := m.inRoot(caFile)
	hosts := m.call.Cluster.Running(name)
	own := login(ownRole, "postgres", "") + "sslcert=" + m.ownCopy(nodeFile) + "\nsslkey=" + m.ownCopy(nodeFile) + "\n"
	password := secret.In(secret.Line, catalogOf(m.call.ClusterSettings).password(superuser))
	return service(m.call, "postgres", hosts, ca) + login(superuser, "postgres", "") + "password=" + password + "\n" +
		service(m.call, "primary", hosts, ca) + own +
		strings.Replace(service(m.call, "self", []cluster.Node{m.Node}, ca), "read-write", "any", 1) + own
}

func service(call *plugin.Call, title string, nodes []cluster.Node, ca string) string {
	var hosts []string
	for _, node := range nodes {
		hosts = append(hosts, node.IP)
	}
	const format = "\n[%s]\nhost=%s\nport=%d\ntarget_session_attrs=read-write\nconnect_timeout=3\nsslmode=verify-full\nsslrootcert=%s\n"
	return fmt.Sprintf(format, title, strings.Join(hosts, ","), call.ClusterSettings(name).Int("port"), ca)
}

// login leaves out a password that is the user's own secret, since that is never shown.
func login(user, database, password string) string {
	text := "user=" + user + "\ndbname=" + database + "\n"
	if password != "" && !secret.HasReference(password) {
		text += "password=" + password + "\n"
	}
	return text
}
