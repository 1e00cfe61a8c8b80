package starter

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"caravan/internal/cluster/cloud"
	"caravan/internal/problem"
	"caravan/internal/wire/client"
)

func (a *app) cloudAddCommand() *cobra.Command {
	var file, entry string
	run := func(ctx context.Context, args []string) error {
		access, err := a.readCloud(file, cmp.Or(entry, os.Getenv("OS_CLOUD")))
		if err != nil {
			return err
		}
		added, err := call[cloud.Cloud](ctx, a, http.MethodPut, client.Path("/clouds/%s", args[0]), access)
		if err != nil {
			return err
		}
		if access.Insecure {
			a.note("Warning: the cloud's certificates are not checked, so whoever is on the way can read the login. Give a cacert instead.")
		}
		return a.show(added, func() { a.say("Cloud %s is added. Try `caravan cloud check %[1]s`.", added.Name) })
	}
	const short = "Add a cloud from clouds.yaml, or else from the variables of an openrc; or give one a new login"
	command := a.command("add NAME", short, cobra.ExactArgs(1), run)
	command.Flags().StringVar(&file, "clouds-file", "", "a clouds.yaml; by default the one that the openstack client would read")
	command.Flags().StringVar(&entry, "os-cloud", "", "the entry in that file (default $OS_CLOUD)")
	return command
}

func (a *app) readCloud(file, name string) (cloud.Access, error) {
	entry, source := cloud.FromEnvironment(os.Environ()), "the variables OS_*"
	if file != "" || name != "" {
		var err error
		source = cmp.Or(file, usualCloudsFile())
		if entry, err = a.readCloudsFile(source, name); err != nil {
			return cloud.Access{}, err
		}
	} else if entry["auth_url"] == "" {
		return cloud.Access{}, problem.New("no cloud is named, and OS_AUTH_URL is not set", "pass --clouds-file and --os-cloud, or source an openrc")
	}
	access, problems := entry.Access()
	if path := entry["cacert"]; path != "" {
		ca, err := a.readFile(path)
		if err != nil {
			return access, err
		}
		if access.CA, err = ca.Text(); err != nil || access.CA == "" {
			problems.Add("cacert", path+" is not a file in PEM", "name the file of the cloud's CA")
		}
	}
	problems.Merge(access.Check())
	for i := range problems {
		problems[i].File = source
	}
	return access, problems.Err()
}

func usualCloudsFile() string {
	config, _ := os.UserConfigDir()
	for _, dir := range []string{".", filepath.Join(config, "openstack"), "/etc/openstack"} {
		path := cmp.Or(os.Getenv("OS_CLIENT_CONFIG_FILE"), filepath.Join(dir, "clouds.yaml"))
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return cmp.Or(os.Getenv("OS_CLIENT_CONFIG_FILE"), "clouds.yaml")
}

// readCloudsFile completes an entry from the secure.yaml beside the file.
func (a *app) readCloudsFile(path, name string) (cloud.Entry, error) {
	entries, err := a.readEntries(path)
	if err == nil {
		name, err = cloud.Choose(entries, name)
	}
	if err != nil {
		return nil, err
	}
	secure := filepath.Join(filepath.Dir(path), "secure.yaml")
	if _, err := os.Stat(secure); err == nil {
		secrets, err := a.readEntries(secure)
		if err != nil {
			return nil, err
		}
		maps.Copy(entries[name], secrets[name])
	}
	return entries[name], nil
}

func (a *app) readEntries(path string) (map[string]cloud.Entry, error) {
	file, err := a.readFile(path)
	if err != nil {
		return nil, err
	}
	return cloud.ReadFile(file)
}
