package wire

// InUsePath is the path of the problem that refuses to delete a cluster which others use.
const InUsePath = "links"

// Offer is what a cluster has for others to use.
type Offer struct {
	Plugin    string            `json:"plugin,omitempty"`
	Endpoints map[string]string `json:"endpoints,omitempty"`
	// Marks maps the files of its credentials to marks, which change when they do.
	Marks map[string]string `json:"marks,omitempty"`
	// Unknown is set when the cluster's change could not be previewed.
	Unknown bool `json:"unknown,omitempty"`
}

// Awaited is a change of another cluster that must have succeeded before a request is planned.
type Awaited struct {
	Cluster string `json:"cluster"`
	Change  string `json:"change"`
	// StandIn is what the request's preview took that cluster to offer afterwards.
	StandIn Offer `json:"stand_in"`
}

// Outlook is what a preview knows of the other clusters of its apply.
type Outlook struct {
	// StandIns maps the clusters that change first to what they are expected to offer.
	StandIns map[string]Offer
	// Uses maps clusters to those that their new definitions use.
	Uses map[string][]string
}

// WithStandIns returns the request as it was previewed, before the changes that it waits for.
func (r Request) WithStandIns() Request {
	r.Outlook.StandIns = map[string]Offer{}
	for _, awaited := range r.After {
		r.Outlook.StandIns[awaited.Cluster] = awaited.StandIn
	}
	return r
}
