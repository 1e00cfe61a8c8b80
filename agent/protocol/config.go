package protocol

import (
	"errors"
	"strings"
)

// Files in an agent's state directory that its provider uses.
const (
	ConfigFile = "config.json"
	// LockFile is locked for as long as the agent runs.
	LockFile = "agent.lock"
	LogFile  = "agent.log"
	// ProcessDir holds a record of the agent and of each process group that it started.
	ProcessDir = "processes"
	// AgentRecord is the agent's own record in ProcessDir.
	AgentRecord = "agent"
)

// NodeIDVariable is set in the environment of every process of a node.
const NodeIDVariable = "CARAVAN_NODE_ID"

// Config is an agent's configuration file, written by its provider.
type Config struct {
	NodeID   string `json:"node_id"`
	NodeName string `json:"node_name"`
	Address  string `json:"address"`
	Port     int    `json:"port"`
	Root     string `json:"root"`
	// ImageCache may be shared by the agents of one machine.
	ImageCache string `json:"image_cache"`
	// Server is the host:port at which workers listen for agents.
	Server string `json:"server"`
	Token  string `json:"token"`
	// Ledger is set for a node that has its host to itself. It is where the node records what it writes outside its root.
	Ledger string `json:"ledger,omitempty"`
	// Environment holds assignments that the agent adds to its own.
	Environment []string `json:"environment,omitempty"`
}

// Token lets one node enrol once, and tells it which CA to trust.
type Token struct {
	NodeID   string
	Secret   string
	CADigest string
}

func (t Token) String() string { return t.NodeID + ":" + t.Secret + ":" + t.CADigest }

// ParseToken reads what Token.String wrote.
func ParseToken(text string) (Token, error) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 {
		return Token{}, errors.New("the enrolment token is malformed")
	}
	return Token{NodeID: parts[0], Secret: parts[1], CADigest: parts[2]}, nil
}

// WorkerName is the name in every worker's certificate.
const WorkerName = "worker.caravan"

// NodeSuffix follows the node's id in its certificate.
const NodeSuffix = ".node.caravan"
