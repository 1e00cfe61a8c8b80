package plugin

import "caravan/agent/protocol"

// Step is one move in the answer of a hook. Exactly one of Run, Start, Await, ShutDown, Fetch, FetchArchive and Stop is set.
type Step struct {
	Summary string           `json:"summary"`
	Node    string           `json:"node"`
	Run     *protocol.Action `json:"run,omitempty"`
	// Start starts the node's services and waits for Until, if it is given.
	Start bool            `json:"start,omitempty"`
	Until *protocol.Probe `json:"until,omitempty"`
	// Await waits until the node's services are ready.
	Await bool `json:"await,omitempty"`
	// ShutDown, in a leave, stops the leaving node's services ahead of the steps after it.
	ShutDown bool `json:"shut_down,omitempty"`
	// Set limits Start, Await or ShutDown to the services of one set.
	Set string `json:"set,omitempty"`
	// Fetch, in a restore, is the file in a staged disk that the node downloads the backup to.
	Fetch string `json:"fetch,omitempty"`
	// FetchArchive, in a restore with Call.Until, is the directory there that gets the files archived since the backup.
	FetchArchive string `json:"fetch_archive,omitempty"`
	// Stop, in a restore or recover, is where the services of all nodes stop. It has no node.
	Stop *Stop `json:"stop,omitempty"`
	// Together puts the step in one stage with the step before. A stage's nodes work at the same time.
	Together bool `json:"together,omitempty"`
	// Pauses, in an operation, says that the node does not serve meanwhile, so that the quorum must hold without it.
	Pauses bool `json:"pauses,omitempty"`
	// NoReturn, in begin or finalize, says that the change cannot be undone from this step on.
	NoReturn bool `json:"no_return,omitempty"`
	// Progress is run every few seconds while the step lasts. The last line of its answer is shown to the user.
	Progress *protocol.Probe `json:"progress,omitempty"`
}
