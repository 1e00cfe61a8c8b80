package draft

import (
	"context"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
)

// provideCertificates adds to a proposal's secrets what its new certificates are issued from: their terms, and the user's own CA.
func (d *Drafter) provideCertificates(ctx context.Context, record store.Cluster, proposal *Proposal) error {
	p := proposal.Plan
	if proposal.Retry != nil || p.Settles {
		return nil
	}
	if proposal.Secrets == nil {
		proposal.Secrets = map[string]string{}
	}
	from, to := p.From.Generations, p.To.Generations
	if to.Certificates != from.Certificates {
		name, terms := to.Terms(p.To.Cluster.Certificates)
		proposal.Secrets[name] = terms
	}
	if p.To.Cluster.Certificates != nil && !secret.HasCertificate(p.To.Layout) {
		return problem.List{{Path: "certificates", Cause: "this cluster uses none", Fix: "turn its TLS on, or leave this out"}}
	}
	earlier, _ := p.From.Cluster.OwnCA()
	ca, bringsCA := p.To.Cluster.OwnCA()
	needsCA := to.NewestAuthority() != from.NewestAuthority()
	if ca != earlier && !needsCA {
		p.Warnings = append(p.Warnings, "the CA stays as it is until `caravan cluster rotate "+record.Name+" ca`")
	}
	if !bringsCA || ca == earlier && !needsCA {
		return nil
	}
	stored, err := ownAuthority(&p.To.Cluster, proposal.Secrets)
	if err != nil || !needsCA {
		return err
	}
	proposal.Secrets[to.AuthorityName()] = stored
	return d.checkCAIsNew(ctx, record, p, stored)
}

func ownAuthority(c *cluster.Cluster, values map[string]string) (string, error) {
	stored, err := secret.OwnAuthority(c, values)
	if err != nil {
		const fix = "give the CA's certificate, then any of its issuers, and its key without a passphrase, all in PEM"
		return "", problem.List{{Path: "certificates.ca", Cause: err.Error(), Fix: fix}}
	}
	return stored, nil
}

func (d *Drafter) checkCAIsNew(ctx context.Context, record store.Cluster, p *plan.Plan, stored string) error {
	known, err := d.store.Secrets(ctx, record.UID)
	if err != nil {
		return fmt.Errorf("reading the cluster's secrets: %w", err)
	}
	if !p.Creates() && known[p.From.Generations.AuthorityName()] == stored {
		return problem.New("certificates.ca is the CA that the cluster already has",
			"apply its file with another there, or without one for a CA that Caravan makes")
	}
	return nil
}
