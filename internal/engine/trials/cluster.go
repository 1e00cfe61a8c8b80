package trials

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"caravan/internal/engine/throwaway"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// trial is one verification that is under way.
type trial struct {
	*Trials
	backup  store.Backup
	cluster throwaway.Cluster
}

func (t *Trials) open(ctx context.Context, id string) (trial, error) {
	backup, err := t.store.Backup(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return trial{}, err
	}
	if !backup.Verified(wire.BackupRunning) {
		return trial{}, problem.New("no verification of backup "+problem.Quote(id)+" is under way", "")
	}
	return trial{Trials: t, backup: backup, cluster: throwaway.Cluster{
		Store: t.store, Changes: t.changes, Submitter: t.submitter,
		Ref: wire.ClusterRef{Project: backup.Project, Name: backup.Verification.Cluster},
		Key: fmt.Sprintf("verify/%s/%d", backup.ID, backup.Verification.StartedAt.UnixNano()),
	}}, nil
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
	if _, err := running.cluster.CarryOut(ctx, create); err != nil {
		return "", err
	}
	software, err := t.plugins.Get(ctx, running.backup.PluginName)
	if err != nil {
		return "", err
	}
	if _, canVerify := software.Operation(plugin.Verify); !canVerify {
		return "the cluster came up healthy", nil
	}
	checked, err := running.cluster.CarryOut(ctx, wire.Request{Kind: wire.KindOperation, Operation: plugin.Verify, Trial: true})
	var findings []string
	for _, output := range checked.Outputs {
		findings = append(findings, output.Text)
	}
	return wire.Abridge(strings.Join(findings, "; "), 1000), err
}

// createRequest asks for one node of each group, and for nothing that reaches beyond the nodes, as far as the plugin allows.
func (t trial) createRequest(ctx context.Context) (wire.Request, error) {
	if earlier, err := t.cluster.Earlier(ctx, wire.KindCreate); !errors.Is(err, store.ErrNotFound) {
		return earlier.Request, err
	}
	request, err := t.backups.Copy(t.backup, t.cluster.Ref.Name)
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
		if _, err = t.submitter.Preview(ctx, t.cluster.Ref, candidate); err == nil {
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

// Discard deletes the throwaway cluster.
func (t *Trials) Discard(ctx context.Context, id string) error {
	running, err := t.open(ctx, id)
	if err != nil {
		return err
	}
	return running.cluster.Discard(ctx, wire.Request{Trial: true})
}
