package starter

import (
	"context"
	"net/http"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) dashboardCommand() *cobra.Command {
	var onlyPrint bool
	run := func(ctx context.Context, _ []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		link, err := client.Call[wire.DashboardLink](ctx, c, http.MethodPost, "/dashboard-links", nil)
		if err != nil {
			return err
		}
		url := strings.TrimSuffix(c.URL, "/") + link.Path
		if !onlyPrint && a.text() && openBrowser(url) == nil {
			a.note("Opening the dashboard. If no browser shows it, use this link, which logs in once.")
		}
		return a.show(map[string]any{"url": url, "expires_at": link.ExpiresAt}, func() { a.say("%s", url) })
	}
	command := a.command("dashboard", "Open the dashboard in a browser, with a link that logs in once", cobra.NoArgs, run)
	command.Flags().BoolVar(&onlyPrint, "print", false, "only print the link")
	return command
}

// openBrowser does not wait, since xdg-open may last as long as the browser.
func openBrowser(url string) error {
	opener := exec.Command("xdg-open", url)
	opener.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return opener.Start()
}
