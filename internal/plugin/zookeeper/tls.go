package zookeeper

import (
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/secret"
)

const (
	caFile  = "etc/zookeeper/ca.pem"
	keyFile = "etc/zookeeper/node.pem"
)

func addTLS(settings plugin.Settings) {
	settings.Set("sslQuorum", true)
	sides := []string{"ssl.quorum."}
	if settings.Text("secureClientPort") != "" {
		settings.Set("serverCnxnFactory", "org.apache.zookeeper.server.NettyServerCnxnFactory")
		sides = append(sides, "ssl.")
	}
	// ZooKeeper tells the type of a store by the end of its name.
	for _, side := range sides {
		settings.Set(side+"keyStore.location", keyFile)
		settings.Set(side+"trustStore.location", caFile)
	}
}

// debianNetty are the jars that TLS takes, and that Debian's jar does not name.
const debianNetty = "/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar:" +
	"/usr/share/java/netty-transport-native-unix-common.jar:"

// withTLS gives a server its certificate, and a zk.sh of its own, since any change of that restarts the servers that have it.
func withTLS(files []plugin.File) []plugin.File {
	for i, file := range files {
		if file.Content == script {
			files[i].Content = strings.Replace(script, "\nclasspath=", "\nclasspath="+debianNetty, 1)
		}
	}
	return append(files, plugin.NewFile(caFile, secret.CA), plugin.NewFile(keyFile, secret.NodeKey+secret.NodeCert).Private())
}
