package starter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/plugin"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
)

func (a *app) clusterRotateCommand() *cobra.Command {
	var until string
	build := func(args []string) (wire.ChangeRequest, error) {
		return wire.ChangeRequest{Request: wire.Request{Kind: wire.KindRotate, Rotate: args[1], Until: until}}, nil
	}
	command := a.requestCommand("rotate NAME certificates|ca|passwords", "Replace a cluster's certificates, its CA or its passwords",
		cobra.ExactArgs(2), build)
	command.Flags().StringVar(&until, "until", "",
		"for the CA, the last phase to go through: trust, issue or drop; by default issue, and drop once it has paused there")
	_ = command.RegisterFlagCompletionFunc("until", cobra.FixedCompletions(wire.RotationPhases(), cobra.ShellCompDirectiveNoFileComp))
	return a.completingThen(cobra.FixedCompletions(wire.Rotatables(), cobra.ShellCompDirectiveNoFileComp), command)
}

// sayRotation says what is to be done about a rotation of the CA that is under way.
func (a *app) sayRotation(view wire.ClusterView) {
	switch view.CARotation {
	case "":
	case wire.UntilIssue:
		a.say("The rotation of its CA has paused: old and new credentials both work. "+
			"Give every client those of `caravan cluster credentials %s`, and then run `caravan cluster rotate %[1]s ca` again.", view.Name)
	default:
		a.say("The rotation of its CA is not finished. Go on with `caravan cluster rotate %s ca`.", view.Name)
	}
}

func (a *app) clusterCredentialsCommand() *cobra.Command {
	var dir string
	var client wire.Client
	run := func(ctx context.Context, name string) error {
		const route = "/clusters/%s/credentials?client=%s&lifetime=%s"
		files, err := get[map[string]string](ctx, a, route, name, client.Name, client.Lifetime)
		if err != nil {
			return err
		}
		paths, err := saveCredentials(cmp.Or(dir, filepath.Base(cmp.Or(client.Name, name))+"-credentials"), files)
		if err != nil {
			return err
		}
		return a.show(paths, func() {
			for _, path := range paths {
				a.say("%s", path)
			}
		})
	}
	command := a.onCluster("credentials", "Save the certificates or passwords that a client needs", run)
	command.Flags().StringVar(&dir, "dir", "", "where to save them (default NAME-credentials)")
	command.Flags().StringVar(&client.Name, "client", "", "issue a new certificate with this name, and leave the passwords out")
	command.Flags().StringVar(&client.Lifetime, "lifetime", "", "of that certificate, such as 30d (default 365d)")
	return command
}

func saveCredentials(dir string, files map[string]string) ([]string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, unreadable(dir, err)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	paths := []string{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, filepath.Base(file))
		content := strings.ReplaceAll(files[file], plugin.CredentialsDir, absolute)
		if err := durable.WriteFile(path, []byte(content), 0o600); err != nil {
			return nil, fmt.Errorf("saving %s: %w", file, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
