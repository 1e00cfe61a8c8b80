package etcd

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

const (
	authSetting     = "auth"
	passwordSetting = "root-password"
)

// What the probe of the login can find, under the name loginProbe.
const (
	authIsOff    = "off"
	loginWorks   = "works"
	loginRefused = "refused"
)

var (
	//go:embed login.sh
	loginScript string
	//go:embed auth.sh
	authScript string
	//go:embed etcdctl.sh
	clientWrapper string
)

// rootPassword is empty when Caravan has no login.
func rootPassword(settings plugin.Settings) string {
	given := settings.Text(passwordSetting)
	switch {
	case !settings.Bool(authSetting):
		return secret.In(secret.Line, given)
	case given == "":
		return secret.Password("root")
	}
	return secret.In(secret.Word, given)
}

// passwordProblems refuses what would be cut short on its way to etcd, which would lock everyone out.
func passwordProblems(settings plugin.Settings) problem.List {
	const path = "cluster_configs.etcd." + passwordSetting
	password := settings.Text(passwordSetting)
	switch {
	case strings.ContainsFunc(password, unicode.IsControl):
		return problem.List{{
			Path:  path,
			Cause: "it holds a line break or another control character",
			Fix:   "remove that",
		}}
	case settings.Bool(authSetting) && strings.ContainsFunc(password, unicode.IsSpace):
		fix := "choose another, or leave " + authSetting + " out if etcd already has this one"
		return problem.List{{Path: path, Cause: "etcdctl cannot set a password that has white space", Fix: fix}}
	}
	return nil
}

// loginFiles let etcdctl log in by itself in `cluster exec`. They restart nothing.
func loginFiles(settings plugin.Settings) []plugin.File {
	password := rootPassword(settings)
	if password == "" {
		return nil
	}
	return []plugin.File{
		plugin.NewFile("etc/etcd/root-login", "password="+password+"\n").Private().With(plugin.Nothing),
		plugin.NewFile("bin/etcdctl", clientWrapper).Executable().With(plugin.Nothing),
	}
}

// loginVars are what login.sh reads.
func loginVars(wanted, other plugin.Settings) map[string]string {
	return map[string]string{"ROOT_PASSWORD": rootPassword(wanted), "OTHER_PASSWORD": rootPassword(other)}
}

// probeLogin asks for what only root may see once authentication is on.
func probeLogin(settings plugin.Settings) protocol.Probe {
	const script = `if [ -n "$ROOT_PASSWORD" ]; then etcdctl auth status; fi; etcdctl user list >/dev/null; exit 0`
	vars := loginVars(settings, nil)
	vars["ETCDCTL_COMMAND_TIMEOUT"] = "1s"
	vars["ETCDCTL_DIAL_TIMEOUT"] = "1s"
	return protocol.Probe{
		Exec:           []string{"sh", "-c", loginScript + script},
		Env:            protocol.Environment{Vars: vars},
		TimeoutSeconds: 3,
		EverySeconds:   60,
	}
}

var refusal = regexp.MustCompile(`user name is empty|user name not found|permission denied|authentication failed`)

// readLogin returns "" if the answer does not tell.
func readLogin(answer string) string {
	switch {
	case refusal.MatchString(answer):
		return loginRefused
	case strings.Contains(answer, "Authentication Status: false"):
		return authIsOff
	case strings.Contains(answer, "Authentication Status: true"):
		return loginWorks
	}
	return ""
}

const giveLogin = "put root's password in cluster_configs.etcd." + passwordSetting + ", and apply that first"

// loginChecks has a check only when there is something to say.
func loginChecks(settings plugin.Settings, found string) []plugin.Check {
	check := plugin.Check{Name: "login", Status: plugin.Yellow}
	switch {
	case found == loginRefused:
		check.Detail = "etcd's authentication is on and Caravan cannot log in, so it cannot change the members; " + giveLogin
	case found == authIsOff && settings.Bool(authSetting):
		check.Detail = "etcd's authentication has been turned off; `caravan apply` turns it on again"
	default:
		return nil
	}
	return []plugin.Check{check}
}

// checkLogin refuses, in the preview, steps that etcd would refuse.
func checkLogin(call *plugin.Call) error {
	if call.Facts.Findings[loginProbe] == loginRefused {
		return problem.New("etcd's authentication is on, and Caravan has no login that etcd takes", giveLogin)
	}
	return nil
}

// previousSettings are those that etcd's data was last set up with. A backup may have another cluster's password.
func previousSettings(call *plugin.Call) plugin.Settings {
	previous := call.PreviousSettings(name).Without()
	hadAnother := call.Operation == plugin.Restore || call.Operation == plugin.Rotate
	if hadAnother && previous.Bool(authSetting) && previous.Text(passwordSetting) == "" {
		previous.Set(passwordSetting, secret.FormerPassword("root"))
	}
	return previous
}

// authSteps turn authentication on or off, and change root's password.
func authSteps(call *plugin.Call) ([]plugin.Step, error) {
	wanted, previous := call.ClusterSettings(name), previousSettings(call)
	wantOn, wasOn := wanted.Bool(authSetting), previous.Bool(authSetting)
	found := call.Facts.Findings[loginProbe]
	isOn := found == loginWorks || found == loginRefused
	if found == "" {
		isOn = wasOn
	}
	var summary string
	switch {
	case wantOn && !isOn:
		summary = "turn authentication on"
	case wantOn && rootPassword(wanted) != rootPassword(previous):
		summary = "set root's password"
	case !wantOn && wasOn && isOn:
		summary = "turn authentication off"
	default:
		return nil, nil
	}
	// A password that the user gives may be the one that etcd has been asking for.
	if wanted.Text(passwordSetting) == "" {
		if err := checkLogin(call); err != nil {
			return nil, err
		}
	}
	runner, anyHealthy := firstHealthy(call)
	if !anyHealthy {
		return nil, problem.New("no member is healthy enough to "+summary, "bring the members back first")
	}
	action := &protocol.Action{Command: authCommand(wantOn, wanted, previous)}
	if found != loginRefused {
		action.Undo = new(authCommand(isOn, previous, wanted))
	}
	return []plugin.Step{{Summary: summary, Node: runner.Name, Run: action}}, nil
}

func authCommand(on bool, wanted, other plugin.Settings) protocol.Command {
	return protocol.Command{
		Args:       []string{"sh", "-c", loginScript + authScript, "auth.sh", strconv.FormatBool(on)},
		Env:        protocol.Environment{Vars: loginVars(wanted, other)},
		Repeatable: true, RetrySeconds: 10, TimeoutSeconds: 30,
	}
}
