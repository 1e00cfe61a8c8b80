package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"caravan/internal/control/build"
	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/plugin"
	"caravan/internal/sys/proc"
	"caravan/internal/wire"
)

func (a *app) doctorCommand() *cobra.Command {
	run := func(ctx context.Context, _ []string) error {
		var checks []plugin.Check
		if h, err := localHome(); err == nil {
			checks = append(examineMachine(h), examineDatabases(ctx, h)...)
		}
		plane := a.examineControlPlane(ctx)
		if plane[0].Status == plugin.Green {
			plane = append(plane, a.examineChanges(ctx)...)
			plane = append(plane, a.examineFiles(ctx)...)
			plane = append(plane, a.examineReactor(ctx)...)
			plane = append(plane, a.examineSchedules(ctx)...)
			plane = append(plane, a.examineNotifications(ctx)...)
		}
		return a.showChecks(append(checks, plane...))
	}
	return a.command("doctor", "Check this machine, the control plane and its clusters", cobra.NoArgs, run)
}

// showChecks fails the command if any check is red.
func (a *app) showChecks(checks []plugin.Check) error {
	if err := showList(a, checks, newTable("CHECK", "STATUS", "DETAIL"), checkRow); err != nil {
		return err
	}
	if slices.ContainsFunc(checks, func(c plugin.Check) bool { return c.Status == plugin.Red }) {
		return exitStatus(exitFailed)
	}
	return nil
}

func checkRow(c plugin.Check) []any { return []any{c.Name, c.Status, c.Detail} }

func checkOf(name, detail string, err error) plugin.Check {
	if err != nil {
		return plugin.Check{Name: name, Status: plugin.Red, Detail: err.Error()}
	}
	return plugin.Check{Name: name, Status: plugin.Green, Detail: detail}
}

func examineMachine(h home.Home) []plugin.Check {
	checks := []plugin.Check{
		examineProgram("caravan-worker"),
		examineProgram("caravan-agent"),
		examineSystem(),
		examineHome(h),
	}
	settings, err := config.Load(h, os.Getenv)
	checks = append(checks, checkOf("settings", "they can be read", err))
	if _, up := h.Running(); !up && settings.Embedded() {
		ports, _ := h.LastPorts()
		checks = append(checks, checkOf("ports", fmt.Sprintf("%d and the next three are free", ports), ports.CheckFree()))
	}
	return checks
}

func examineProgram(name string) plugin.Check {
	path, err := home.Sibling(name)
	if err != nil {
		return checkOf(name, path, err)
	}
	version, _ := exec.Command(path, "--version").Output()
	if strings.TrimSpace(string(version)) != build.Version() {
		err = fmt.Errorf("%s is not of version %s; install the three programs together", path, build.Version())
	}
	return checkOf(name, path, err)
}

func examineSystem() plugin.Check {
	_, procErr := proc.Identify(os.Getpid())
	_, shellErr := exec.LookPath("/bin/sh")
	return checkOf("system", "/proc and /bin/sh are there", errors.Join(procErr, shellErr))
}

func examineHome(h home.Home) plugin.Check {
	const lowSpace = 1 << 30
	if err := h.Create(); err != nil {
		return checkOf("home", "", err)
	}
	var disk unix.Statfs_t
	accessErr := unix.Access(string(h), unix.W_OK)
	diskErr := unix.Statfs(string(h), &disk)
	if err := errors.Join(accessErr, diskErr); err != nil {
		return checkOf("home", "", err)
	}
	free := int64(disk.Bavail) * disk.Bsize
	check := checkOf("home", fmt.Sprintf("%s, with %s free", h, wire.ByteSize(free)), nil)
	if free < lowSpace {
		check.Status = plugin.Yellow
	}
	return check
}

func (a *app) examineControlPlane(ctx context.Context) []plugin.Check {
	clusters, err := get[[]wire.ClusterSummary](ctx, a, "/clusters")
	checks := []plugin.Check{checkOf("control plane", "up, with "+wire.Plural(len(clusters), "cluster"), err)}
	if errors.Is(err, errDown) {
		checks[0].Status = plugin.Yellow
	}
	for _, c := range clusters {
		view, err := get[wire.ClusterView](ctx, a, "/clusters/%s?health=true", c.Name)
		check := checkOf("cluster "+c.Name, view.Status, err)
		if err == nil {
			check.Status, check.Detail = judgeCluster(view)
			check = withWatched(check, c)
		}
		checks = append(checks, check)
	}
	return checks
}

// judgeCluster is as bad as the cluster's health, and at best yellow unless it is at rest.
func judgeCluster(view wire.ClusterView) (colour, detail string) {
	colour = plugin.Yellow
	findings := []string{view.Status}
	if view.Health != nil {
		for _, check := range view.Health.Checks {
			if check.Status != plugin.Green {
				findings = append(findings, check.Name+": "+check.Detail)
			}
		}
		if isInOrder(view.Status) || view.Health.Status == plugin.Red {
			colour = colourOf(view.Health)
		}
	}
	if view.Status == wire.StatusDegraded || view.Status == wire.StatusError {
		colour = plugin.Red
		findings = append(findings, view.StatusDescription)
	}
	if colour != plugin.Green {
		findings = append(findings, "see `caravan cluster show "+view.Name+"`")
	}
	return colour, strings.Join(findings, "; ")
}

func (a *app) examineChanges(ctx context.Context) []plugin.Check {
	checks, err := get[[]plugin.Check](ctx, a, "/checks/changes")
	if err != nil {
		return []plugin.Check{checkOf("changes", "", err)}
	}
	return checks
}
