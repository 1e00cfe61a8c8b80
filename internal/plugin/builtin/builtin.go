// Package builtin lists the plugins that are compiled into Caravan.
package builtin

import (
	"caravan/internal/plugin"
	"caravan/internal/plugin/bare"
	"caravan/internal/plugin/etcd"
	"caravan/internal/plugin/kubernetes"
	"caravan/internal/plugin/postgresql"
	"caravan/internal/plugin/spark"
	"caravan/internal/plugin/zookeeper"
)

// All returns the built-in plugins.
func All() []plugin.Plugin {
	return []plugin.Plugin{bare.Plugin{}, etcd.Plugin{}, kubernetes.Plugin{}, postgresql.Plugin{}, spark.Plugin{}, zookeeper.Plugin{}}
}
