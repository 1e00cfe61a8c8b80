package trials

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// trial is one verification that is under way.
type trial struct {
	*Trials
	backup store.Backup
	ref    wire.ClusterRef
}

func (t *Trials) open(ctx context.Context, id string) (trial, error) {
	backup, err := t.store.Backup(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return trial{}, err
	}
	if !backup.Verified(wire.BackupRunning) {
		return trial{}, problem.New("no verification of backup "+problem.Quote(id)+" is under way", "")
	}
	return trial{Trials: t, backup: backup, ref: wire.ClusterRef{Project: backup.Project, Name: backup.Verification.Cluster}}, nil
}

// Try creates the throwaway cluster, which succeeds only if that comes up healthy. It returns what the plugin finds there.
func (t *Trials) Try(ctx context.Context, id string) (string, error) {
	running, err := t.open(ctx, id)
	if err != nil {
		return "", err
	}
	create, err := running.createRequest(ctx)
	if err != nil {
		return "", err
	}
	if _, err := running.carryOut(ctx, create); err != nil {
		return "", err
	}
	software, err := t.plugins.Get(ctx, running.backup.PluginName)
	if err != nil {
		return "", err
	}
	if _, canVerify := software.Operation(plugin.Verify); !canVerify {
		return "the cluster came up healthy", nil
	}
	checked, err := running.carryOut(ctx, wire.Request{Kind: wire.KindOperation, Operation: plugin.Verify})
	var findings []string
	for _, output := range checked.Outputs {
		findings = append(findings, output.Text)
	}
	return wire.Abridge(strings.Join(findings, "; "), 1000), err
}

// createRequest asks for one node of each group, and for nothing that reaches beyond the nodes, as far as the plugin allows.
func (t trial) createRequest(ctx context.Context) (wire.Request, error) {
	if earlier, err := t.store.ChangeByKey(ctx, t.ref, t.key(wire.KindCreate)); !errors.Is(err, store.ErrNotFound) {
		return earlier.Request, err
	}
	request, err := t.backups.Copy(t.backup, t.ref.Name)
	if err != nil {
		return request, err
	}
	request.Trial = true
	request.Cluster.Description = "A throwaway cluster that verifies backup " + t.backup.ID
	request.Cluster.Addons = nil
	for i := range request.Cluster.NodeGroups {
		request.Cluster.NodeGroups[i].BlockDeviceMapping = ""
	}
	small := request
	small.Cluster = new(request.Cluster.Clone())
	for i, group := range small.Cluster.NodeGroups {
		small.Cluster.NodeGroups[i].Count = min(group.Count, 1)
	}
	candidates := []wire.Request{small, request}
	if len(request.Cluster.Links) > 0 {
		candidates = append([]wire.Request{unlinked(small), unlinked(request)}, candidates...)
	}
	for _, candidate := range candidates {
		if _, err = t.submitter.Preview(ctx, t.ref, candidate); err == nil {
			return candidate, nil
		}
	}
	return request, err
}

func unlinked(request wire.Request) wire.Request {
	request.Cluster = new(request.Cluster.Clone())
	request.Cluster.Links = nil
	return request
}

func (t trial) key(kind string) string {
	return fmt.Sprintf("verify/%s/%d/%s", t.backup.ID, t.backup.Verification.StartedAt.UnixNano(), kind)
}

// carryOut submits a request once, and waits for its end.
func (t trial) carryOut(ctx context.Context, request wire.Request) (store.Change, error) {
	request.Key = t.key(request.Kind)
	request.Trial = true
	submitted, err := t.submitter.Submit(ctx, t.ref, request, false)
	if err != nil {
		return store.Change{}, err
	}
	change, err := t.changes.AwaitEnd(ctx, submitted.ID)
	if err != nil || change.State == wire.StateSucceeded || change.State == wire.StateUnchanged {
		return change, err
	}
	cause := fmt.Sprintf("%s on cluster %s: %s", change.Kind, t.ref.Name, change.Reason())
	if change.Failure != nil {
		cause += "\n" + change.Failure.Output
	}
	return change, problem.New(strings.TrimSpace(cause), "")
}

// Discard deletes the throwaway cluster, and never another that has its name.
func (t *Trials) Discard(ctx context.Context, id string) error {
	running, err := t.open(ctx, id)
	if err != nil {
		return err
	}
	created, err := t.store.ChangeByKey(ctx, running.ref, running.key(wire.KindCreate))
	if err == nil {
		_, err = t.store.ClusterByUID(ctx, created.ClusterUID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && created.Number > 1 {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = running.carryOut(ctx, wire.Request{Kind: wire.KindDelete})
	return err
}
