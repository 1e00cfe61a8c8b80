package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// witnesses is how many of a node's peers are asked about it.
const witnesses = 5

// SignOfLife asks the peers of a node that does not answer. It says what shows that the node may be alive, or returns "".
// Only the worker may be cut off from it, or only its agent may have stalled.
func (s *Fleets) SignOfLife(ctx context.Context, ref wire.ClusterRef, name string) (string, error) {
	record, revision, err := s.store.FindWithRevision(ctx, ref)
	if err != nil {
		return "", err
	}
	others := slices.DeleteFunc(revision.Cluster.NodeNames(), func(node string) bool { return node == name })
	survey, err := s.Survey(ctx, record.UID, &revision, others)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(survey.Members, func(member plugin.Member) bool { return member.Node == name && member.InTouch }) {
		return "the other members are in touch with it", nil
	}
	peers := slices.DeleteFunc(others, func(node string) bool { return !survey.Reachable(node) })
	if len(peers) == 0 {
		return "no other node can be asked about it", nil
	}

	f, err := s.Open(ctx, record.UID)
	if err != nil {
		return "", err
	}
	probes := remoteProbes(revision.Layout.Nodes[name])
	if len(probes) == 0 && len(survey.Members) == 0 {
		probes["machine"] = protocol.Probe{TCP: f.Nodes[name].Target().Address}
	}
	return f.askPeers(ctx, peers[:min(len(peers), witnesses)], probes)
}

// remoteProbes are those of a node's services that another node can try.
func remoteProbes(state plugin.NodeState) map[string]protocol.Probe {
	probes := map[string]protocol.Probe{}
	for _, service := range state.Services {
		if service.Ready == nil {
			continue
		}
		target := service.Ready.HTTP + service.Ready.TCP
		isOwnLoopback := strings.Contains(target, "localhost:") || strings.Contains(target, "127.0.0.1:")
		if target != "" && !isOwnLoopback {
			probes["service "+service.Name] = *service.Ready
		}
	}
	return probes
}

func (f *Fleet) askPeers(ctx context.Context, peers []string, probes map[string]protocol.Probe) (string, error) {
	signs, err := fanout.UntilFailure(ctx, witnesses, peers, func(ctx context.Context, peer string) (string, error) {
		filled, err := FillSecrets(ctx, f, peer, probes)
		if err != nil {
			return "", err
		}
		seen, _ := f.Inspect(ctx, peer, protocol.InspectRequest{Probes: filled})
		for what := range seen.Probes {
			return "its " + what + " answers " + peer, nil
		}
		return "", nil
	})
	return cmp.Or(signs...), err
}
