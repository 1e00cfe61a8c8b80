package starter

import (
	"cmp"
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/cluster/cloud"
	"caravan/internal/plugin"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) cloudCommand() *cobra.Command {
	return group("cloud", "Manage the OpenStack projects that the openstack provider makes servers in",
		a.cloudAddCommand(),
		a.command("list", "List clouds", cobra.NoArgs, a.listClouds),
		a.cloudCheckCommand(),
		a.cloudRemoveCommand(),
	)
}

func (a *app) listClouds(ctx context.Context, _ []string) error {
	clouds, err := get[[]cloud.Cloud](ctx, a, "/clouds")
	if err != nil {
		return err
	}
	return showList(a, clouds, newTable("NAME", "KEYSTONE", "REGION", "PROJECT", "SERVERS", "VOLUMES", "TO REMOVE"), func(c cloud.Cloud) []any {
		return []any{c.Name, c.Login.AuthURL, c.Login.Region, cmp.Or(c.Login.Project.String(), c.ProjectID), c.Servers, c.Volumes, c.Leaving}
	})
}

func (a *app) cloudCheckCommand() *cobra.Command {
	var question wire.CloudQuestion
	run := func(ctx context.Context, args []string) error {
		report, err := call[wire.CloudReport](ctx, a, http.MethodPost, client.Path("/clouds/%s/checks", args[0]), question)
		if err != nil {
			return err
		}
		if err := a.show(report, func() { a.sayCloudReport(report) }); err != nil || report.Status != plugin.Red {
			return err
		}
		return exitStatus(exitFailed)
	}
	const short = "Try a cloud's login, images, networks and quota, and list what no cluster owns; exits 1 if it cannot be used"
	command := a.command("check NAME", short, cobra.ExactArgs(1), run)
	command.Flags().StringVar(&question.Image, "image", "", "a machine image to look for")
	command.Flags().StringVar(&question.Network, "network", "", "a network to look for")
	return a.completing("/clouds", command)
}

func (a *app) sayCloudReport(report wire.CloudReport) {
	a.say("%s: %s\n%s", report.Name, report.Status, checkLines(report.Checks))
	if len(report.Strays) == 0 {
		return
	}
	strays := newTable("STRAY", "NAME", "ID")
	for _, stray := range report.Strays {
		strays.add(stray.Kind, stray.Name, stray.ID)
	}
	a.say("\n%s", strays)
}

func (a *app) cloudRemoveCommand() *cobra.Command {
	var force, yes bool
	run := func(ctx context.Context, args []string) error {
		name := args[0]
		if force && !yes {
			if err := a.confirm(ctx, "forget the cloud "+name+", and leave its servers and volumes there"); err != nil {
				return err
			}
		}
		if _, err := call[struct{}](ctx, a, http.MethodDelete, client.Path("/clouds/%s?force=%t", name, force), nil); err != nil {
			return err
		}
		return a.show(map[string]string{"name": name}, func() { a.say("Cloud %s is removed.", name) })
	}
	command := a.command("remove NAME", "Forget a cloud in which Caravan has nothing", cobra.ExactArgs(1), run)
	command.Flags().BoolVar(&force, "force", false, "even if it has servers or volumes, as for a cloud that is gone")
	yesFlag(command, &yes)
	return a.completing("/clouds", command)
}
