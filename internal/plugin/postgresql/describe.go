// Package postgresql runs PostgreSQL under Patroni, which does the failover and needs no Caravan for it.
package postgresql

import (
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

// name is the plugin, its process, its set, its service and the config target of PostgreSQL's own settings.
const name = "postgresql"

// The other config targets.
const (
	patroniTarget   = "patroni"
	usersTarget     = "users"
	passwordsTarget = "passwords"
	databasesTarget = "databases"
	accessTarget    = "access"
)

const usualNodes = 3

// Plugin is the postgresql plugin.
type Plugin struct{}

func versions() []string { return []string{"15", "16", "17", "18"} }

// programDirs are where Debian's and Red Hat's packages put some versions.
func programDirs(versions ...string) (dirs []string) {
	for _, version := range versions {
		dirs = append(dirs, "/usr/lib/postgresql/"+version+"/bin", "/usr/pgsql-"+version+"/bin")
	}
	return dirs
}

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	d := plugin.Description{
		Name: name, Title: "PostgreSQL, kept available by Patroni",
		Jobs:     []plugin.JobKind{plugin.ShellJob("")},
		Versions: versions(), Processes: []string{name}, Account: name,
		WhyNoUpgrade: "a major version has another format on disk, and a replica cannot follow a primary of another; " +
			"move the data with pg_dump or logical replication",
		Example: []cluster.NodeGroup{{Name: "member", NodeProcesses: []string{name, etcd.Name}, Count: usualNodes}},
		Needs: []plugin.Need{
			{Program: "pg_ctl", Process: name, FromHost: true, Path: programDirs(versions()...), Fix: "install the package postgresql"},
			{Program: "patroni", Process: name, FromHost: true, Fix: "install the packages patroni and python3-etcd"},
		},
		Data:       []plugin.Data{{Process: name, Holds: plugin.SharedData, Paths: []string{dataDisk}}},
		Links:      []plugin.Link{{Name: etcd.Name, Plugin: etcd.Name, Description: "Where Patroni keeps who leads, if no node runs etcd"}},
		Operations: operations(),
		Targets: []plugin.Target{
			{Name: name, Reserved: reserved()},
			{Name: usersTarget, Open: true}, {Name: passwordsTarget, Open: true},
			{Name: databasesTarget, Open: true}, {Name: accessTarget, Open: true},
		},
		Configs: configKeys(),
	}
	etcd.Part{}.Describe(&d)
	return d
}
