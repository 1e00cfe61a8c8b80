package activities

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"caravan/internal/wait"
	"caravan/internal/wire"
)

// Faults is asked after an activity has done its work and before it reports, which is the worst moment to fail.
type Faults func(context.Context, wire.Task) error

// FaultsIn reads faults from the files of a directory, each named CLUSTER.PHASE. One that holds "fail" fails the phase.
// One that holds "hang" holds the phase up until it is removed, and CLUSTER.PHASE.reached says that it does.
func FaultsIn(dir string) Faults {
	return func(ctx context.Context, task wire.Task) error {
		const clusterPart = 2
		path := filepath.Join(dir, fmt.Sprintf("%s.%s", strings.Split(task.Change, "/")[clusterPart], task.Phase))
		fault := func() string {
			text, _ := os.ReadFile(path)
			return strings.TrimSpace(string(text))
		}
		if fault() == "hang" {
			if err := os.WriteFile(path+".reached", nil, 0o600); err != nil {
				return err
			}
			if !wait.Until(ctx, time.Hour, func() bool { return fault() != "hang" }) {
				return ctx.Err()
			}
		}
		if fault() == "fail" {
			return &wire.Failure{Cause: fmt.Sprintf("a fault was injected in the %s phase", task.Phase)}
		}
		return nil
	}
}
