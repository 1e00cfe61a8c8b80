package starter

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/control/home"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// agentStartTime is how long the clusters get, all together, for agents that had to be started.
const agentStartTime = 10 * time.Second

func (a *app) restoreCommand() *cobra.Command {
	var yes bool
	var passphraseFile string
	run := func(ctx context.Context, args []string) error {
		h, err := localHome()
		if err != nil {
			return err
		}
		if _, up := h.Running(); up {
			return problem.New("the control plane is up", "stop it with `caravan down`")
		}
		if h.Has(home.Database) && !yes {
			if err := a.confirm(ctx, fmt.Sprintf("replace the control plane's state in %s", h)); err != nil {
				return err
			}
		}
		var passphrase string
		if passphraseFile != "" || isEncrypted(args[0]) {
			if passphrase, err = a.readPassphrase(ctx, passphraseFile); err != nil {
				return err
			}
		}
		return a.restore(ctx, h, args[0], passphrase)
	}
	command := a.command("restore FILE",
		"Put a backup's state in place, start the control plane with its reactors paused, and check the clusters",
		cobra.ExactArgs(1), run)
	yesFlag(command, &yes)
	passphraseFlag(command, &passphraseFile, "decrypt the backup with the passphrase in this file, instead of asking")
	return command
}

func (a *app) restore(ctx context.Context, h home.Home, file, passphrase string) error {
	restored, err := runBackupJob[wire.Restored](ctx, "restore", file, passphrase)
	if err != nil {
		return err
	}
	a.noteRestored(restored)
	if err := startWorker(ctx, h, home.Unspecified); err != nil {
		return err
	}
	// What was under way in the backup is left for the user to look at first.
	request := wire.CatchUpRequest{Except: restored.OpenChanges}
	reports, err := call[[]wire.CaughtUp](ctx, a, http.MethodPost, "/catch-up", request)
	if err != nil {
		return err
	}
	for _, report := range reports {
		a.note("%s", describeCatchUp(report, false))
	}
	checks, err := a.checkRestored(ctx, reports)
	if err != nil {
		return err
	}
	return showList(a, checks, newTable("CLUSTER", "STATUS", "DETAIL"), checkRow)
}

func (a *app) noteRestored(restored wire.Restored) {
	a.note("Restored the state of %s. Reactors are paused until `caravan reactor resume`.", cellText(restored.CreatedAt))
	a.note("Revoke again any token that was revoked since then, and rotate again any key that was rotated.")
	a.warnOfDamage(restored.Damaged)
	if restored.SetAside != "" {
		a.note("The state that it replaced is in %s.", restored.SetAside)
	}
	for _, id := range restored.OpenChanges {
		a.note("Change %s was under way, and is not resumed.", id)
	}
}

// checkRestored returns a check for each cluster, and for each report about something that is not on record.
func (a *app) checkRestored(ctx context.Context, reports []wire.CaughtUp) ([]plugin.Check, error) {
	clusters, err := get[[]wire.ClusterSummary](ctx, a, "/clusters?all_projects=true")
	if err != nil {
		return nil, err
	}
	problems := map[string][]string{}
	for _, report := range reports {
		problems[report.UID] = report.Problems
	}
	var checks []plugin.Check
	deadline := time.Now().Add(agentStartTime)
	for _, c := range clusters {
		var check plugin.Check
		wait.Until(ctx, time.Until(deadline), func() bool {
			check = a.compareWithAgents(ctx, c, problems[c.UID])
			return check.Status != plugin.Red
		})
		checks = append(checks, check)
	}
	for _, report := range reports {
		isOnRecord := slices.ContainsFunc(clusters, func(c wire.ClusterSummary) bool { return c.UID == report.UID })
		if !isOnRecord {
			detail := strings.Join(report.Problems, "; ")
			checks = append(checks, plugin.Check{Name: caughtUpName(report), Status: plugin.Yellow, Detail: detail})
		}
	}
	return checks, nil
}

func (a *app) compareWithAgents(ctx context.Context, c wire.ClusterSummary, differences []string) plugin.Check {
	a.project = c.Project
	view, err := get[wire.ClusterView](ctx, a, "/clusters/%s?health=true", c.Name)
	check := checkOf(c.Project+"/"+c.Name, fmt.Sprintf("its nodes match revision %d", view.Revision), err)
	if !isInOrder(view.Status) {
		differences = append(differences, "it is "+view.Status+": "+view.StatusDescription)
	}
	if a.hasLostItsJob(ctx, view) {
		const orphaned = "it was made for a job that the backup lacks, so nothing will delete it"
		differences = append(differences, orphaned+": run `caravan cluster delete "+c.Name+"`")
	}
	if view.Health != nil {
		check.Status = colourOf(view.Health)
		for _, part := range view.Health.Checks {
			if part.Status != plugin.Green {
				differences = append(differences, part.Name+": "+part.Detail)
			}
		}
		// Nodes that have moved to a CA which the backup lacks look lost, and are not.
		if i := slices.IndexFunc(view.Health.Nodes, func(node wire.NodeHealth) bool { return node.Silent }); i >= 0 {
			differences = append(differences, view.Health.Nodes[i].Name+": "+view.Health.Nodes[i].Detail)
		}
	}
	if err == nil && len(differences) > 0 {
		check.Detail = strings.Join(differences, "; ")
		if check.Status == plugin.Green {
			check.Status = plugin.Yellow
		}
	}
	return check
}

func (a *app) hasLostItsJob(ctx context.Context, view wire.ClusterView) bool {
	if view.Description != wire.TransientDescription(view.Name) {
		return false
	}
	_, err := get[wire.Job](ctx, a, "/jobs/%s", view.Name)
	return err != nil
}
