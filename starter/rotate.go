package starter

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

func (a *app) rotateCommand() *cobra.Command {
	return group("rotate", "Replace the control plane's own secret key or CA",
		a.command("status", "Show the secret key and the CA, and how far a rotation has come", cobra.NoArgs, a.showRotations),
		a.command("key", "Encrypt all that is stored with a new secret key, or finish doing so", cobra.NoArgs, a.rotateKey),
		group("ca", "Replace the CA of agents and workers, in the steps trust, issue and drop",
			a.caStepCommand(&wire.CARequest{Step: wire.CATrust}, "Make a new CA, and trust it beside the old one"),
			a.caMoveCommand(wire.CAIssue, "Have the new CA sign, and wait for the agents to move to it"),
			a.caDropCommand(),
			a.caMoveCommand(wire.CAReadmit, "Trust the old CA again, so that nodes which were left behind can move"),
		),
	)
}

func (a *app) showRotations(ctx context.Context, _ []string) error {
	shown, err := get[wire.Rotations](ctx, a, "/rotations")
	if err != nil {
		return err
	}
	return a.show(shown, func() {
		switch key := shown.Key; {
		case key.Unfinished:
			a.say("The secret key is %s. Its rotation was cut short; finish it with `caravan rotate key`.", key.Fingerprint)
		case key.RotatedAt.IsZero():
			a.say("The secret key is %s, and has never been rotated.", key.Fingerprint)
		default:
			a.say("The secret key is %s, since %s.", key.Fingerprint, cellText(key.RotatedAt))
		}
		a.describeCA(shown.CA)
	})
}

func (a *app) rotateKey(ctx context.Context, _ []string) error {
	rotated, err := call[wire.SecretKeyRotated](ctx, a, http.MethodPost, "/rotations/key", nil)
	if err != nil {
		return err
	}
	return a.show(rotated, func() {
		if rotated.Resumed {
			a.say("Finished the rotation that was cut short.")
		}
		a.say("The secret key is now %s. Encrypted %s and %s again.",
			rotated.Fingerprint, wire.Plural(rotated.Records, "record"), wire.Plural(rotated.Backups, "cluster backup"))
		if len(rotated.OldNotes) > 0 {
			a.say("Until their next revision, nodes of %s may keep a note that the old key opens.", strings.Join(rotated.OldNotes, ", "))
		}
		if !rotated.FileRewritten {
			a.say("Remove the old key from the key file of every worker.")
		}
		a.say("Back up the control plane now: earlier backups lack the new key.")
	})
}

func (a *app) takeCAStep(ctx context.Context, request wire.CARequest) (wire.CAStatus, error) {
	return call[wire.CAStatus](ctx, a, http.MethodPost, "/rotations/ca", request)
}

func (a *app) caStepCommand(request *wire.CARequest, short string) *cobra.Command {
	return a.command(request.Step, short, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		status, err := a.takeCAStep(ctx, *request)
		if err != nil {
			return err
		}
		return a.show(status, func() { a.describeCA(status) })
	})
}

func (a *app) caMoveCommand(step, short string) *cobra.Command {
	var patience time.Duration
	command := a.command(step, short, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		status, err := a.takeCAStep(ctx, wire.CARequest{Step: step})
		for deadline := time.Now().Add(patience); err == nil && len(status.Behind) > 0 && time.Now().Before(deadline); {
			wait.Sleep(ctx, 500*time.Millisecond)
			var shown wire.Rotations
			shown, err = get[wire.Rotations](ctx, a, "/rotations")
			status = shown.CA
		}
		if err != nil {
			return err
		}
		if err := a.show(status, func() { a.describeCA(status) }); err != nil || len(status.Behind) == 0 {
			return err
		}
		return exitStatus(exitFailed)
	})
	command.Flags().DurationVar(&patience, "wait", 45*time.Second, "how long to wait for the agents before exiting with 1")
	return command
}

func (a *app) caDropCommand() *cobra.Command {
	request := wire.CARequest{Step: wire.CADrop}
	command := a.caStepCommand(&request, "Stop trusting the old CA")
	command.Flags().BoolVar(&request.LeaveBehind, "leave-behind", false, "cut off the nodes that have not moved to the new CA")
	return command
}

func (a *app) describeCA(status wire.CAStatus) {
	a.say("The CA that signs is %.12s, until %s.", status.Fingerprint, status.Ends.Format(time.DateOnly))
	switch {
	case status.Phase == wire.CATrust:
		a.say("A new one is trusted too. Give the workers' ca.crt to whoever uses it as CARAVAN_CA_FILE, and back up the control plane:")
		a.say("an earlier backup could not reach the nodes once they have moved. Then run `caravan rotate ca issue`.")
	case status.Phase == wire.CAIssue && len(status.Behind) == 0:
		a.say("Every node has moved to it. The old one is trusted until you run `caravan rotate ca drop`.")
	case status.Phase == wire.CAIssue:
		a.say("The old one is still trusted, and these nodes have yet to move:")
	case len(status.Behind) > 0:
		a.say("These nodes were left behind, and are cut off. Replace them, or run `caravan rotate ca readmit` when they are back:")
	default:
		a.say("No other is trusted.")
	}
	for _, node := range status.Behind {
		a.say("  %s of %s/%s: %s", node.Name, node.Project, node.Cluster, node.Why)
	}
}
