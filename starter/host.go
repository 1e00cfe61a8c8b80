package starter

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/cluster/host"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
	"caravan/internal/wire/plantext"
)

func (a *app) hostCommand() *cobra.Command {
	var selection wire.HostSelection
	onHosts := func(use, short, route string) *cobra.Command {
		run := func(ctx context.Context, args []string) error {
			selection.Hosts = args
			reports, err := call[[]wire.HostReport](ctx, a, http.MethodPost, route, selection)
			if err != nil {
				return err
			}
			return a.showHostReports(reports)
		}
		return a.completing("/hosts", a.command(use, short, cobra.ArbitraryArgs, run))
	}
	check := onHosts("check [HOST...]", "See whether hosts can take a node; exits 1 if one cannot", "/host-checks")
	check.Flags().StringVar(&selection.Plugin, "plugin", "", "also look for this plugin's software and default ports")
	return group("host", "Manage your own machines, which the ssh provider puts nodes on",
		a.hostAddCommand(),
		a.hostImportCommand(),
		a.hostListCommand(),
		check,
		a.hostSetCommand(),
		a.hostRemoveCommand(),
		a.hostCleanCommand(),
		onHosts("upgrade [HOST...]", "Give nodes this worker's agent and address; their services keep running", "/host-upgrades"),
	)
}

// showHostReports fails the command if any host is red.
func (a *app) showHostReports(reports []wire.HostReport) error {
	if err := a.show(reports, func() { a.sayHostReports(reports) }); err != nil {
		return err
	}
	if slices.ContainsFunc(reports, func(report wire.HostReport) bool { return report.Status == plugin.Red }) {
		return exitStatus(exitFailed)
	}
	return nil
}

func (a *app) sayHostReports(reports []wire.HostReport) {
	if len(reports) == 0 {
		a.say("There are no hosts.")
	}
	for _, report := range reports {
		var checks table
		for _, check := range report.Checks {
			checks.add(check.Name, check.Status, check.Detail)
		}
		a.say("%s: %s\n%s", report.Name, report.Status, plantext.Indent(checks.String(), "  "))
	}
}

func (a *app) hostListCommand() *cobra.Command {
	return a.command("list", "List hosts", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		hosts, err := get[[]host.Host](ctx, a, "/hosts")
		if err != nil {
			return err
		}
		rows := newTable("NAME", "ADDRESS", "STATE", "NODE", "ARCH", "CORES", "MEMORY", "VOLUMES", "LABELS")
		return showList(a, hosts, rows, func(h host.Host) []any {
			node, _ := host.SplitNodeID(cmp.Or(h.Node, h.ReservedFor))
			memory := wire.ByteSize(int64(h.RAMMiB) << 20)
			labels := host.FormatLabels(h.Labels)
			return []any{h.Name, h.NodeAddress, h.State, node, h.Architecture, h.VCPUs, memory, len(h.Volumes), labels}
		})
	})
}

func (a *app) hostSetCommand() *cobra.Command {
	var edit wire.HostEdit
	var labels []string
	var maintenance bool
	var command *cobra.Command
	run := func(ctx context.Context, args []string) (err error) {
		if edit.Labels, err = parseLabels(labels); err != nil {
			return err
		}
		if command.Flags().Changed("maintenance") {
			edit.Maintenance = &maintenance
		}
		edit.HostKey = fingerprintOf(edit.HostKey)
		edit.JumpHostKey = fingerprintOf(edit.JumpHostKey)
		h, err := call[host.Host](ctx, a, http.MethodPost, client.Path("/hosts/%s/edits", args[0]), edit)
		if err != nil {
			return err
		}
		return a.show(h, func() { a.say("Host %s is set. Its state is: %s.", h.Name, h.State) })
	}
	command = a.command("set HOST", "Change a host's labels, maintenance or host key", cobra.ExactArgs(1), run)
	flags := command.Flags()
	flags.StringArrayVar(&labels, "label", nil, "set a label as NAME=VALUE, or remove it as NAME=")
	flags.BoolVar(&maintenance, "maintenance", false, "give it no new node; --maintenance=false ends that")
	flags.StringVar(&edit.HostKey, "host-key", "", "its new host key, or the key's SHA256 fingerprint")
	flags.StringVar(&edit.JumpHostKey, "jump-host-key", "", "the same for its jump host")
	command.MarkFlagsOneRequired("label", "maintenance", "host-key", "jump-host-key")
	return a.completing("/hosts", command)
}

func parseLabels(words []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, word := range words {
		name, value, found := strings.Cut(word, "=")
		if !found {
			return nil, problem.New("the label "+problem.Quote(word)+" has no value", "write NAME=VALUE")
		}
		labels[name] = value
	}
	return labels, nil
}
