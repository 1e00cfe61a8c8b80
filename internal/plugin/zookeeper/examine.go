package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"caravan/internal/plugin"
	"caravan/internal/problem"
)

const (
	callTimeout = 5 * time.Second
	configNode  = "/zookeeper/config"
	// mayReconfigure is the finding that the old servers take a reconfiguration with the login that is given.
	mayReconfigure = "may-reconfigure"
)

var (
	configLine  = regexp.MustCompile(`^server\.(\d{1,9})=(\[[^]]+\]|[^:]+):\d+:\d+:(participant|observer)(?:;(.+):(\d+))?$`)
	versionLine = regexp.MustCompile(`^Zookeeper version: (\d+\.\d+)\.`)
	servingLine = regexp.MustCompile(`Mode: (leader|follower|observer)`)
)

// examiner asks the servers of an ensemble that Caravan has not made.
type examiner struct {
	plugin.Examination
	call   *plugin.Call
	access plugin.Access
	// given maps the ids of the servers that the user has named to those addresses.
	given  map[int]string
	config string
}

// Examine implements plugin.Adopter.
func (Plugin) Examine(ctx context.Context, call *plugin.Call, access plugin.Access) (plugin.Examination, error) {
	e := &examiner{call: call, access: access, given: map[int]string{}}
	for _, address := range access.Addresses {
		e.Obstacles.AddAt("", e.visit(ctx, address))
	}
	if e.config == "" {
		return e.Examination, e.Obstacles
	}
	if call.ClusterSettings(name).Bool(tlsSetting) && access.TLS == nil {
		e.Obstacles.Add("certificates.ca", "the old servers would not trust a CA that Caravan makes",
			"name their CA here, or an intermediate one that it has signed")
	}
	for line := range strings.FieldsSeq(e.config) {
		if !strings.HasPrefix(line, "version=") {
			e.examineServer(ctx, line)
		}
	}
	return e.Examination, nil
}

// srvr is the one command of four letters that a server allows by default.
func (e *examiner) srvr(ctx context.Context, address string) (string, error) {
	conn, err := e.access.Dial(ctx, address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	if _, err := io.WriteString(conn, serverProbe); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, 4096))
	return string(answer), err
}

// visit learns which server is at an address. The first that answers is also asked for the ensemble.
func (e *examiner) visit(ctx context.Context, address string) error {
	answer, err := e.srvr(ctx, address)
	switch {
	case err != nil:
		return problem.New("no ZooKeeper answers at "+address+": "+err.Error(), "give a server's clientPort, the one without TLS")
	case strings.Contains(answer, "Mode: standalone"):
		return problem.New(address+" runs standalone, and so takes no other server",
			"restart it with a server line of its own, standaloneEnabled=false and reconfigEnabled=true")
	case !servingLine.MatchString(answer):
		return problem.New("no ZooKeeper with a quorum answers srvr at "+address,
			"give the clientPort, the one without TLS, of a server that serves")
	}
	dial := func(_, address string, _ time.Duration) (net.Conn, error) { return e.access.Dial(ctx, address) }
	session, _, err := zk.Connect([]string{address}, 2*callTimeout, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err
	}
	defer session.Close()
	defer time.AfterFunc(2*callTimeout, session.Close).Stop()
	config, _, err := session.Get(configNode)
	if err != nil {
		return problem.New("cannot read "+configNode+" at "+address+": "+err.Error(), "let clients without SASL read it")
	}
	// A session's id begins with the last byte of its server's.
	e.given[int(uint64(session.SessionID())>>56)] = address
	if e.config == "" {
		e.config = string(config)
		return e.tryReconfiguring(session)
	}
	if e.config != string(config) {
		return problem.New(address+" lists other servers than the address before it", "name only servers of one ensemble")
	}
	return nil
}

// tryReconfiguring changes nothing: it names versions that no ensemble has, which ZooKeeper checks after what is wanted here.
func (e *examiner) tryReconfiguring(session *zk.Conn) error {
	_, err := session.IncrementalReconfig(nil, nil, math.MaxInt64)
	if errors.Is(err, zk.ErrReconfigDisabled) {
		return problem.New("the ensemble takes no reconfiguration", "set reconfigEnabled=true on every server, and restart them one by one")
	}
	if !errors.Is(err, zk.ErrBadVersion) {
		return problem.New(fmt.Sprint("the ensemble cannot be reconfigured now: ", err), "try again when it is at rest")
	}
	login := e.access.Reveal(oldLogin(e.call))
	if login != "" {
		if err := session.AddAuth("digest", []byte(login)); err != nil {
			return err
		}
	}
	_, err = session.Set(configNode, []byte(e.config), math.MaxInt32)
	switch {
	case errors.Is(err, zk.ErrBadVersion):
		e.Findings = map[string]string{mayReconfigure: "yes"}
	case login != "":
		e.Obstacles.Add("cluster_configs.zookeeper."+oldPassword, "this login may not write "+configNode, "give the superuser's")
	default:
		e.Warnings = append(e.Warnings, "without "+oldPassword+", only the new servers can change the members, so a rollback needs one running")
	}
	return nil
}

func (e *examiner) examineServer(ctx context.Context, line string) {
	parts := configLine.FindStringSubmatch(line)
	if parts == nil {
		e.Obstacles.Add("", "the ensemble's configuration has the line "+problem.Quote(line),
			"only a plain majority of servers with one address each can be adopted")
		return
	}
	id, _ := strconv.Atoi(parts[1])
	member := plugin.OldMember{Name: "server." + parts[1], Client: e.given[id%256], Peer: line, Learner: parts[3] == observer}
	if host, port := parts[4], parts[5]; member.Client == "" && port != "" {
		if address := net.ParseIP(strings.Trim(host, "[]")); address.IsUnspecified() {
			host = parts[2]
		}
		member.Client = host + ":" + port
	}
	e.Members = append(e.Members, member)
	e.LastNumber = max(e.LastNumber, id)
	if member.Client == "" {
		e.Obstacles.Add("", "the ensemble does not say where "+member.Name+" takes clients", "name every server in --from")
		return
	}
	answer, _ := e.srvr(ctx, member.Client)
	version := versionLine.FindStringSubmatch(answer)
	if version == nil || !servingLine.MatchString(answer) {
		e.Obstacles.Add("", member.Name+" does not serve at "+member.Client, "bring it back, or take it out with `reconfig -remove`")
		return
	}
	e.Serving = append(e.Serving, member.Name)
	if wanted := e.call.Cluster.PluginVersion; version[1] != wanted {
		e.Obstacles.Add("plugin_version", member.Name+" runs ZooKeeper "+version[1]+", not "+wanted, "bring the ensemble to "+wanted+" first")
	}
}
