package starter

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/host"
	"caravan/internal/inventory"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

func (a *app) hostImportCommand() *cobra.Command {
	var flags hostFlags
	var limit, labelVars []string
	command := a.command("import INVENTORY", "Add the hosts of an Ansible inventory, in INI or YAML: all of them or none", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		file, err := a.readFile(args[0])
		if err != nil {
			return err
		}
		var beside fs.FS
		if args[0] != "-" {
			beside = os.DirFS(filepath.Dir(args[0]))
		}
		hosts, notes, err := inventory.Read(file, beside)
		if err != nil {
			return err
		}
		hosts, problems := limitHosts(hosts, limit)
		var connections []inventory.Connection
		lines := map[string]int{}
		for _, h := range hosts {
			if lines[host.Place(h.Name)] = h.Line; !h.OverSSH() {
				notes = append(notes, "host "+h.Name+" is not reached over SSH, and was passed over")
				continue
			}
			c, found := h.Connection(labelVars)
			connections, problems, notes = append(connections, c), append(problems, found...), append(notes, c.Notes...)
		}
		for _, note := range slices.Compact(slices.Sorted(slices.Values(notes))) {
			a.note("Warning: %s", note)
		}
		return locateHosts(a.addHosts(ctx, &flags, connections, problems), file.Name, lines)
	})
	flags.bind(command)
	command.Flags().StringSliceVar(&limit, "limit", nil, "only these hosts and groups, as globs; with ! in front, all but these")
	command.Flags().StringSliceVar(&labelVars, "label-vars", []string{"rack", "zone", "region", "datacenter"}, "the variables that become labels")
	return command
}

func limitHosts(hosts []inventory.Host, limit []string) (_ []inventory.Host, problems problem.List) {
	wanted, unwanted, narrowed := map[string]bool{}, map[string]bool{}, false
	for _, pattern := range limit {
		glob, negated := strings.CutPrefix(pattern, "!")
		matches, found := func(name string) bool { ok, _ := path.Match(glob, name); return ok }, false
		for _, h := range hosts {
			if glob == "all" || matches(h.Name) || slices.ContainsFunc(h.Groups, matches) {
				found, wanted[h.Name], unwanted[h.Name] = true, wanted[h.Name] || !negated, unwanted[h.Name] || negated
			}
		}
		if narrowed = narrowed || !negated; !found {
			problems.Add("--limit", "no host or group matches "+problem.Quote(glob), "check the spelling")
		}
	}
	return slices.DeleteFunc(hosts, func(h inventory.Host) bool { return unwanted[h.Name] || narrowed && !wanted[h.Name] }), problems
}

// locateHosts gives the problems with hosts, the server's too, their lines in the inventory.
func locateHosts(err error, file string, lines map[string]int) error {
	problems, _ := problem.From(err)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		problems = refusal.Problems
	}
	if len(problems) == 0 {
		return err
	}
	for i, p := range problems {
		if line, listed := lines[strings.TrimSuffix(p.Path, ": jump host")]; listed {
			problems[i].File, problems[i].Line = file, line
		}
	}
	return problems.Err()
}
