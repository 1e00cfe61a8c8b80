package starter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/problem"
	"caravan/internal/provider/local"
	"caravan/internal/sys/agentproc"
	"caravan/internal/wire"
)

func (a *app) downCommand() *cobra.Command {
	var destroy, yes bool
	run := func(ctx context.Context, _ []string) error {
		h, err := localHome()
		if err != nil {
			return err
		}
		message := "Caravan is down. Its clusters keep running."
		if destroy {
			message = "Caravan is down, and its clusters and state are gone."
			err = a.destroy(ctx, h, yes)
		} else {
			err = stopWorker(h)
		}
		if err != nil {
			return err
		}
		return a.show(map[string]bool{"running": false, "destroyed": destroy}, func() { a.say("%s", message) })
	}
	command := a.command("down", "Stop the control plane; clusters keep running", cobra.NoArgs, run)
	command.Flags().BoolVar(&destroy, "destroy", false,
		"first delete every cluster, then erase the control plane's state")
	yesFlag(command, &yes)
	return command
}

func (a *app) destroy(ctx context.Context, h home.Home, yes bool) error {
	settings, err := config.Load(h, os.Getenv)
	if err != nil {
		return err
	}
	if !settings.Embedded() || h.Has(home.MovedFile) {
		return problem.New("--destroy is for an embedded control plane, and this one is on PostgreSQL",
			"delete its clusters one by one, then drop its database")
	}
	if !h.Has(home.SecretKey) && !h.Has(home.Database) {
		return stopWorker(h)
	}
	if !yes {
		what := fmt.Sprintf("delete every cluster, image, volume and backup in %s, with all data", h)
		if err := a.confirm(ctx, what); err != nil {
			return err
		}
	}
	if _, up := h.Running(); !up {
		if err := startWorker(ctx, h, home.AnyPort); err != nil {
			return err
		}
	}
	if err := a.deleteAllClusters(ctx); err != nil {
		return err
	}
	if err := stopWorker(h); err != nil {
		return err
	}
	if err := killUnrecordedNodes(ctx, h); err != nil {
		return err
	}
	return h.Erase()
}

// killUnrecordedNodes ends the local nodes that no cluster had, as after a restore from an older backup.
func killUnrecordedNodes(ctx context.Context, h home.Home) error {
	nodes, unread := local.NodesIn(h.Path(home.NodesDir))
	survivors := agentproc.Kill(ctx, nodes...)
	return errors.Join(append(slices.Collect(maps.Values(survivors)), unread)...)
}

// deleteAllClusters previews every delete first, so that one protected cluster spares them all. Users go before what they use.
func (a *app) deleteAllClusters(ctx context.Context) error {
	clusters, err := get[[]wire.ClusterSummary](ctx, a, "/clusters?all_projects=true")
	if err != nil {
		return err
	}
	deletion := wire.Request{Kind: wire.KindDelete, AllowDataLoss: true, Override: "the control plane is destroyed"}
	if _, _, err := a.sendToEach(ctx, clusters, wire.ChangeRequest{Request: deletion, DryRun: true}); err != nil {
		return err
	}
	for len(clusters) > 0 {
		deletes, inUse, err := a.sendToEach(ctx, clusters, wire.ChangeRequest{Request: deletion})
		if err != nil {
			return err
		}
		if len(inUse) == len(clusters) {
			return problem.New("cluster "+inUse[0].Name+" is in use by one that has just been created", "run this again")
		}
		if err := a.awaitDeletes(ctx, deletes); err != nil {
			return err
		}
		clusters = inUse
	}
	return nil
}

func (a *app) awaitDeletes(ctx context.Context, deletes []wire.Change) error {
	for _, change := range deletes {
		a.project = change.Project
		a.note("Deleting cluster %s", change.Cluster)
		ended, err := a.await(ctx, change, func(wire.Progress) {})
		if err != nil {
			return err
		}
		if ended.State == wire.StateIncomplete || len(ended.Leftovers) > 0 {
			a.explain(ended)
			return exitStatus(exitNotUndone)
		}
	}
	return nil
}

// sendToEach returns the changes that a request has started, and the clusters that refuse it because others use them.
func (a *app) sendToEach(
	ctx context.Context, clusters []wire.ClusterSummary, request wire.ChangeRequest,
) (started []wire.Change, inUse []wire.ClusterSummary, _ error) {
	for _, c := range clusters {
		a.project = c.Project
		reply, err := a.send(ctx, c.Name, request)
		switch {
		case isInUse(err):
			inUse = append(inUse, c)
		case refusedWith(err, http.StatusNotFound):
			// A cluster that was being deleted anyway may have gone meanwhile.
		case err != nil:
			return nil, nil, err
		case reply.Change != nil:
			started = append(started, *reply.Change)
		}
	}
	return started, inUse, nil
}

func isInUse(err error) bool {
	refusal, ok := errors.AsType[*wire.Error](err)
	return ok && len(refusal.Problems) == 1 && refusal.Problems[0].Path == wire.InUsePath
}
