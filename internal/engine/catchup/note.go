// Package catchup brings the records up to date from the nodes, after a restore has put older ones in place.
// Each new revision is left with a few of the cluster's nodes, as a note that only the control plane can read.
package catchup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/packed"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

const (
	// holders is how many nodes keep a cluster's note.
	holders = 5
	// NoteTimeout keeps a node that is away from holding a change up.
	NoteTimeout = 2 * time.Second
)

// Agents calls the agents on nodes.
type Agents interface {
	Note(context.Context, protocol.Target, protocol.NoteRequest) (protocol.Note, error)
}

// Notes leaves the records of clusters with their nodes, and reads them back.
type Notes struct {
	store     *store.Store
	agents    Agents
	providers provider.Registry
	// startTime is how long an agent that has just been started gets to answer.
	startTime time.Duration
}

// New returns the notes.
func New(records *store.Store, agents Agents, providers provider.Registry, startTime time.Duration) *Notes {
	return &Notes{store: records, agents: agents, providers: providers, startTime: startTime}
}

// note is all that the store has of a cluster at rest, but for its history.
type note struct {
	Written  time.Time         `json:"written"`
	Cluster  store.Cluster     `json:"cluster"`
	Revision plan.Revision     `json:"revision"`
	Nodes    []store.Node      `json:"nodes"`
	Volumes  []disk.Volume     `json:"volumes,omitempty"`
	Secrets  map[string]string `json:"secrets,omitempty"`
}

func label(uid string) string { return "note/" + uid }

// Holders picks the nodes that keep the note: the first of each group, then the second, and so on.
// Those are the oldest, and so the likeliest to be in an older backup too.
func Holders(nodes map[string]store.Node) []store.Node {
	candidates := slices.DeleteFunc(slices.Collect(maps.Values(nodes)), func(node store.Node) bool {
		return node.KeyState != store.KeyAccepted
	})
	slices.SortFunc(candidates, func(a, b store.Node) int {
		_, numberOfA := cluster.SplitName(a.Name)
		_, numberOfB := cluster.SplitName(b.Name)
		return cmp.Or(cmp.Compare(numberOfA, numberOfB), cmp.Compare(a.Name, b.Name))
	})
	return candidates[:min(len(candidates), holders)]
}

// Leave gives a cluster's records to its holders. It fails only if none has taken them.
func (n *Notes) Leave(ctx context.Context, uid string) error {
	failures, err := n.hand(ctx, uid, protocol.NoteRequest{})
	if err != nil || slices.Contains(failures, nil) {
		return err
	}
	return errors.Join(failures...)
}

// Renew is Leave for a cluster that has not changed, so it writes over no note that is newer than the records.
// It fails unless every holder has taken it.
func (n *Notes) Renew(ctx context.Context, uid string) error {
	failures, err := n.hand(ctx, uid, protocol.NoteRequest{KeepNewer: true})
	return errors.Join(append(failures, err)...)
}

// hand returns how it went with each holder.
func (n *Notes) hand(ctx context.Context, uid string, request protocol.NoteRequest) ([]error, error) {
	written, nodes, err := n.write(ctx, uid)
	if err != nil || written.Cluster.Revision == 0 {
		return nil, err
	}
	plain, err := packed.Marshal(written)
	if err != nil {
		return nil, err
	}
	request.Put = &protocol.Note{Revision: written.Revision.Number, Sealed: n.store.Seal(label(uid), plain)}

	ctx, cancel := context.WithTimeout(ctx, NoteTimeout)
	defer cancel()
	return fanout.Regardless(holders, Holders(nodes), func(node store.Node) error {
		kept, err := n.agents.Note(ctx, node.Target(), request)
		if err == nil && kept.Revision > request.Put.Revision {
			return errors.New("a node has newer records; run `caravan catch-up`")
		}
		return err
	}), nil
}

func (n *Notes) write(ctx context.Context, uid string) (written note, nodes map[string]store.Node, err error) {
	written.Written = time.Now().UTC()
	if written.Cluster, err = n.store.ClusterByUID(ctx, uid); err != nil || written.Cluster.Revision == 0 {
		return written, nil, err
	}
	if written.Revision, err = n.store.Revision(ctx, uid, written.Cluster.Revision); err != nil {
		return written, nil, err
	}
	if written.Secrets, err = n.store.Secrets(ctx, uid); err != nil {
		return written, nil, err
	}
	if nodes, err = n.store.Nodes(ctx, uid); err != nil {
		return written, nil, err
	}
	written.Nodes = slices.Collect(maps.Values(nodes))
	volumes, err := n.store.Volumes(ctx, written.Cluster.Project)
	written.Volumes = slices.DeleteFunc(volumes, func(volume disk.Volume) bool { return !isOf(volume.Node, uid) })
	return written, nodes, err
}

func isOf(nodeID, uid string) bool { return strings.HasSuffix(nodeID, "."+uid) }

// reading is what some nodes have said of their cluster's records.
type reading struct {
	answered []protocol.Target
	// highest is the newest revision that a node has a note of, and newest the newest note that can be decrypted.
	highest int
	newest  *note
}

func (n *Notes) read(ctx context.Context, uid string, targets []protocol.Target) (all reading) {
	readings := fanout.Regardless(wire.BatchSize, targets, func(target protocol.Target) reading { return n.readFrom(ctx, uid, target) })
	for _, one := range readings {
		all.answered = append(all.answered, one.answered...)
		all.highest = max(all.highest, one.highest)
		if one.newest != nil && (all.newest == nil || one.newest.Revision.Number > all.newest.Revision.Number) {
			all.newest = one.newest
		}
	}
	return all
}

func (n *Notes) readFrom(ctx context.Context, uid string, target protocol.Target) (one reading) {
	var kept protocol.Note
	hasAnswered := wait.Until(ctx, n.startTime, func() bool {
		var err error
		kept, err = n.agents.Note(ctx, target, protocol.NoteRequest{})
		return !errors.Is(err, protocol.ErrUnreachable)
	})
	if hasAnswered {
		one.answered = []protocol.Target{target}
	}
	one.highest = kept.Revision
	plain, err := n.store.Unseal(label(uid), kept.Sealed)
	var found note
	if err == nil && packed.Unmarshal(plain, &found) == nil {
		one.newest = &found
	}
	return one
}
