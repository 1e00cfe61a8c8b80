package starter

import "github.com/spf13/cobra"

func (a *app) reactorCommand() *cobra.Command { return group("reactor", "React to events") }
func (a *app) eventCommand() *cobra.Command   { return group("event", "Send and watch events") }
func (a *app) keyCommand() *cobra.Command     { return group("key", "Manage the keys of nodes") }
