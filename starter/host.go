package starter

import "github.com/spf13/cobra"

func (a *app) hostCommand() *cobra.Command { return group("host", "Manage your own machines") }
