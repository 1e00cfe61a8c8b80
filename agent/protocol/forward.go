package protocol

// ForwardTool is on the PATH of a node's services that run as root. Its argument is a file with a Forwarding, in JSON.
const ForwardTool = "caravan-forward"

// Forwarding passes the TCP connections to one address on to one of some others that is ready.
type Forwarding struct {
	Listen string `json:"listen"`
	// Targets are read anew every few seconds.
	Targets []ForwardTarget `json:"targets"`
}

// ForwardTarget is a host:port that can take connections while its probe passes.
type ForwardTarget struct {
	Address string `json:"address"`
	Ready   Probe  `json:"ready"`
}
