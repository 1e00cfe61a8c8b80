package e2e

import (
	"fmt"
	"io"
	"log"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"caravan/internal/cluster"
)

func zookeeperSoftware() software {
	return software{
		install: func(p *plane) { needZooKeeper(p.t) },
		file: func(members, value int) string {
			file := zookeeperFile(members, fmt.Sprintf("cluster_configs: {zookeeper: {maxClientCnxns: %d}}", value))
			return strings.NewReplacer("name: zk", "name: db", "name: s,", "name: m,").Replace(file)
		},
		target: "zookeeper", setting: "maxClientCnxns", firstValue: 60,
		sizes: []int{1, 3, 3, 3}, services: []string{"zookeeper"}, rotations: []string{"passwords"}, sessions: 2,
		writePause: 100 * time.Millisecond,
		connect: func(c *cluster.Cluster, _ string) (softwareClient, error) {
			nodes := slices.Collect(c.Nodes())
			session, err := openZooKeeper(nodes...)
			return zookeeperWitness{nodes: nodes, session: session}, err
		},
	}
}

type zookeeperWitness struct {
	nodes   []cluster.Node
	session *zk.Conn
}

func zookeeperAddress(node cluster.Node) string { return net.JoinHostPort(node.IP, "2181") }

func openZooKeeper(nodes ...cluster.Node) (*zk.Conn, error) {
	var servers []string
	for _, node := range nodes {
		servers = append(servers, zookeeperAddress(node))
	}
	session, _, err := zk.Connect(servers, 4*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	return session, err
}

func (c zookeeperWitness) close() { c.session.Close() }

func (c zookeeperWitness) write(_ int, key string) error {
	_, err := c.session.Create("/"+key, nil, 0, zk.WorldACL(zk.PermAll))
	return err
}

func (zookeeperWitness) keys(node cluster.Node) ([]string, error) {
	session, err := openZooKeeper(node)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	keys, _, err := session.Children("/")
	return keys, err
}

func (c zookeeperWitness) checkMembers() error {
	config, _, err := c.session.Get("/zookeeper/config")
	if err != nil {
		return err
	}
	var listed, wanted []string
	for _, found := range regexp.MustCompile(`(?m)^server\.\d+=([^:]+):`).FindAllSubmatch(config, -1) {
		listed = append(listed, string(found[1]))
	}
	for _, node := range c.nodes {
		wanted = append(wanted, node.IP)
	}
	return sameMembers(listed, wanted)
}

func (zookeeperWitness) setting(_ *plane, node cluster.Node) (value int, _ error) {
	connection, err := net.Dial("tcp", zookeeperAddress(node))
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	_, _ = io.WriteString(connection, "conf")
	answer, _ := io.ReadAll(connection)
	_, rest, _ := strings.Cut(string(answer), "maxClientCnxns=")
	_, err = fmt.Sscan(rest, &value)
	return value, err
}
