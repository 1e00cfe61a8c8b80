package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// The beginnings of the names of the sample clusters.
const (
	withLogin    = "other"
	withoutLogin = "open"
)

// sampleLinks returns what each cluster that a definition links to might offer: what etcd does, with TLS.
func sampleLinks(spec cluster.Cluster) map[string]plugin.Linked {
	samples := map[string]plugin.Linked{}
	for _, other := range spec.Links {
		sample := plugin.Linked{
			Cluster:     other,
			Endpoints:   map[string]string{"client": "https://198.51.100.1:2379,https://198.51.100.2:2379"},
			Credentials: map[string]string{},
		}
		for _, file := range []string{"ca.pem", "client.pem", "client-key.pem", "root-login"} {
			sample.Credentials[file] = secret.Link{Cluster: other, Kind: secret.Credential, Name: file}.Reference("1-samplepi").String()
		}
		if strings.HasPrefix(other, withoutLogin) {
			delete(sample.Credentials, "root-login")
		}
		samples[other] = sample
	}
	return samples
}

// takesLinks plans the example with every link that the plugin declares.
func (s *suite) takesLinks(ctx context.Context) error {
	p, err := s.buildLinked(ctx, withLogin)
	if _, refused := problem.From(err); refused {
		p, err = s.buildLinked(ctx, withoutLogin)
	}
	if _, refused := problem.From(err); refused {
		return fmt.Errorf("%w: it refuses its example with the sample links: %w", errNotTried, err)
	}
	if err != nil {
		return err
	}
	return secret.CheckPlaces([]any{p.To.Layout.Nodes, p.Stages}, nil).Err()
}

func (s *suite) buildLinked(ctx context.Context, samples string) (*plan.Plan, error) {
	spec := s.spec.Clone()
	spec.Links = cluster.Links{}
	for i, link := range s.software.Links {
		spec.Links[link.Name] = fmt.Sprintf("%s-%d", samples, i+1)
	}
	p, err := s.build(ctx, plan.Revision{}, spec)
	if _, refused := problem.From(err); refused {
		return s.buildWithoutLinkedProcesses(ctx, spec)
	}
	return p, err
}

// buildWithoutLinkedProcesses is for a plugin whose link takes the place of its own process of that name.
func (s *suite) buildWithoutLinkedProcesses(ctx context.Context, spec cluster.Cluster) (*plan.Plan, error) {
	var groups []cluster.NodeGroup
	for _, group := range spec.NodeGroups {
		group.NodeProcesses = slices.DeleteFunc(group.NodeProcesses, func(process string) bool { return spec.Links[process] != "" })
		if len(group.NodeProcesses) > 0 {
			groups = append(groups, group)
		}
	}
	spec.NodeGroups = groups
	return s.build(ctx, plan.Revision{}, spec)
}
