package draft

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/engine/backups"
	"caravan/internal/engine/links"
	"caravan/internal/hook"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// projectPins maps the project's secrets to their newest values.
func (d *Drafter) projectPins(ctx context.Context, project string) (map[string]secret.Pin, error) {
	stored, err := d.store.UserSecrets(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("listing the project's secrets: %w", err)
	}
	pins := map[string]secret.Pin{}
	for _, one := range stored {
		pins[one.Name] = one.Pin
	}
	return pins, nil
}

// pinsFor chooses the values of the secrets that a cluster may use. Only a request with a definition takes up new ones,
// so that neither scaling nor healing restarts anything for them.
func (d *Drafter) pinsFor(ctx context.Context, project string, p *plan.Plan, request wire.Request) (map[string]secret.Pin, error) {
	pins, err := d.projectPins(ctx, project)
	if err != nil {
		return nil, err
	}
	if request.Cluster == nil || request.KeepSecrets {
		maps.Copy(pins, p.From.SecretPins())
		return pins, nil
	}
	if request.Backup == "" {
		return pins, nil
	}
	// A backup outlives its cluster, and with it what has kept the secrets from being deleted.
	backedUp := d.contentsOfBackup(ctx, wire.ClusterRef{Project: project, Name: request.Cluster.Name}, request.Backup).Pins
	for _, used := range secret.References(request.Cluster) {
		if _, isLink := used.Link(); !isLink && pins[used.Name] == "" && backedUp[used.Name] != "" {
			pins[used.Name] = backedUp[used.Name]
			p.Notices = append(p.Notices, "the project has no secret "+used.Name+", so the backup's is used; set it before the next apply")
		}
	}
	return pins, nil
}

// contentsOfBackup leaves it to the seeding to say what is wrong with a backup.
func (d *Drafter) contentsOfBackup(ctx context.Context, ref wire.ClusterRef, id string) backups.Contents {
	backup, err := d.backups.Find(ctx, ref, id)
	if err != nil {
		return backups.Contents{}
	}
	contents, _ := d.backups.Contents(backup)
	return contents
}

// checkSecrets finds the references of a definition that are miswritten, or are to no secret.
func checkSecrets(spec *cluster.Cluster, pins map[string]secret.Pin) (problems problem.List) {
	for path, text := range spec.Texts() {
		problems.AddAt(path, secret.CheckWritten(text))
		for _, used := range secret.References(text) {
			if _, isLink := used.Link(); !isLink && pins[used.Name] == "" {
				problems.Add(path, "the project has no secret "+used.Name, setSecret(used.Name, pins))
			}
		}
	}
	if ca, named := spec.OwnCA(); named && !secret.IsReference(ca.Key) {
		problems.Add("certificates.ca.key", "a key must not stand in the file, which others can read",
			"store it with `caravan secret set NAME`, and write {{caravan:secret:NAME}}")
	} else if named && strings.Contains(ca.Certificate, "PRIVATE KEY") {
		problems.Add("certificates.ca.certificate", "it holds a key too, and others can read the file", "leave the key out here")
	}
	return problems
}

func setSecret(name string, pins map[string]secret.Pin) string {
	fix := "set it with `caravan secret set " + name + "`"
	if nearest := problem.Nearest(name, slices.Sorted(maps.Keys(pins))); nearest != "" {
		fix += ", or did you mean " + nearest + "?"
	}
	return fix
}

// pinScripts gives scripts the newest values, as they are no part of a revision.
func (d *Drafter) pinScripts(ctx context.Context, project string, configMaps hook.Set) (hook.Set, error) {
	pins, err := d.projectPins(ctx, project)
	return secret.Pinned(configMaps, pins), err
}

// gatherSecrets reads the values that a proposal's plans use, and checks that they fit where they go.
func (d *Drafter) gatherSecrets(ctx context.Context, record store.Cluster, proposal *Proposal) (err error) {
	p := proposal.Plan
	if proposal.Retry != nil || p.Settles && !p.RunsUsersScripts() {
		return nil
	}
	if err := d.linkScripts(ctx, record, p, proposal.request); err != nil {
		return err
	}
	var problems problem.List
	for used, script := range p.SecretsOfScripts() {
		if used.Pin == "" {
			problems.Add("", "script "+script+" needs the secret "+used.Name+", which the project lacks", setSecret(used.Name, nil))
		}
	}
	standIns := proposal.request.Outlook.StandIns
	used := withoutStandIns(secret.References([]any{&p.To.Cluster, p.To.Links}), standIns)
	if len(used) > 0 || len(standIns) > 0 {
		if proposal.Secrets, err = d.readSecrets(ctx, record, p, used); err != nil {
			return err
		}
		problems = append(problems, secret.CheckPlaces([]any{p.To.Layout.Nodes, p.Stages}, proposal.Secrets)...)
	}
	// Which scripts a new node gets may depend on its address, which is not known yet.
	if p.RunsUsersScripts() || len(p.Add) > 0 {
		ofScripts, err := d.readSecrets(ctx, record, p, withoutStandIns(secret.References(p.ConfigMaps), standIns))
		if err != nil {
			return err
		}
		maps.Copy(ofScripts, proposal.Secrets)
		proposal.Secrets = ofScripts
	}
	if len(problems) > 0 || proposal.sequel == nil {
		return problems.Sorted().Err()
	}
	return d.gatherSecrets(ctx, record, proposal.sequel)
}

// withoutStandIns leaves out the credentials that have no values yet.
func withoutStandIns(used []secret.Reference, standIns map[string]wire.Offer) []secret.Reference {
	return slices.DeleteFunc(used, func(one secret.Reference) bool {
		link, isLink := one.Link()
		_, standsIn := standIns[link.Cluster]
		return isLink && standsIn
	})
}

// errSecretMoved is no refusal, so that the change plans once more.
var errSecretMoved = errors.New("it was set or deleted while the change was planned; try again")

// readSecrets takes each value from the cluster's own copies or its backup's, or else from the project or the other cluster.
func (d *Drafter) readSecrets(ctx context.Context, record store.Cluster, p *plan.Plan, used []secret.Reference) (map[string]string, error) {
	values := map[string]string{}
	if len(used) == 0 {
		return values, nil
	}
	copies, err := d.store.Secrets(ctx, record.UID)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's secrets: %w", err)
	}
	if p.Seed != nil && p.Seed.Backup.ID != "" {
		maps.Copy(copies, d.contentsOfBackup(ctx, record.Ref(), p.Seed.Backup.ID).Secrets)
	}
	for _, one := range used {
		if one.Pin == "" {
			continue
		}
		if value, isCopied := copies[one.Key()]; isCopied {
			values[one.Key()] = value
			continue
		}
		if _, isLink := one.Link(); isLink {
			credential, err := links.Read(ctx, d.store, record.Project, one)
			if err != nil {
				return nil, fmt.Errorf("reading the %s: %w", one.Label(), err)
			}
			maps.Copy(values, credential)
			continue
		}
		stored, err := d.store.UserSecret(ctx, record.Project, one.Name)
		if errors.Is(err, store.ErrNotFound) || err == nil && stored.Pin != one.Pin {
			err = errSecretMoved
		}
		if err != nil {
			return nil, fmt.Errorf("reading the secret %s: %w", one.Name, err)
		}
		values[one.Key()] = stored.Value
	}
	return values, nil
}
